"""The output of InfiniBand's tools. Several files, such as one for each rail's subnet, are one network.

- The first word of an adapter's description is its host, as in `gpu01 mlx5_0`. No host is known of one with
  the firmware's default, `localhost` or `ubuntu`, and a warning counts these.
- An `Aggregation Node` is SHARP's engine inside a switch, and is passed over.
- `MF0;leaf1:MQM9700/U1` is the switch `leaf1`. One with no name of its own is `S-` and its GUID.
- Each cable is listed from both ends, so a file that is cut off gets an error. One that ends just before the
  adapters' own records gets a warning, or none in the forms with a line for each port, where `grep` leaves
  such files on purpose.
"""

from closeknit.adapters.core.source import Part, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.fabric import iblinkinfo, ibnetdiscover, ibports
from closeknit.adapters.fabric.part import part_of_wiring
from closeknit.adapters.fabric.subnet import Subnet, wiring_of

_FORMS = [
    (ibnetdiscover.recognises, ibnetdiscover.add),
    (ibports.recognises, ibports.add),
    (iblinkinfo.recognises, iblinkinfo.add),
]


def recognises(text: Text) -> bool:
    return not looks_structured(text) and any(is_form(text) for is_form, _ in _FORMS)


def subnet_of(texts: list[Text]) -> Subnet:
    subnet = Subnet()
    for text in texts:
        next(add for is_form, add in _FORMS if is_form(text))(text, subnet)
    return subnet


def read(texts: list[Text]) -> list[Part]:
    whole = texts[0].at()
    return [part_of_wiring(wiring_of(subnet_of(texts), whole), whole)]
