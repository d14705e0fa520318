"""The output of InfiniBand's tools. Several files, such as one for each rail's subnet, are one network."""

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
