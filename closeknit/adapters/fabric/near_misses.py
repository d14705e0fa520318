"""What people save by mistake. It is recognised only so that the refusal can say what to do."""

import re
from typing import NoReturn

from closeknit.adapters.source import Spot, Text

_TOP = 500
_CAUSES = {
    r"-*\s*LLDP neighbors:|(?:<\?xml[^>]*>\s*)?<lldp |lldp\.[\w.-]+=": (
        "is LLDP in another form. Use `lldpctl -f json`."
    ),
    r"=+ ROCm System": "is from rocm-smi, which is not supported. Write the machine in a round.",
    r"JOBID\s+PARTITION|PARTITION\s+AVAIL": "is from squeue or sinfo. Write what it says in a round.",
    r"NVIDIA-SMI has failed": "holds only nvidia-smi's complaint. Run it on a node with a GPU.",
    r"(?:ibwarn|ibpanic):|\w+: iberror:": "holds only complaints. Run it as root, on a host of the fabric.",
}


def _cause(text: Text) -> str | None:
    top = text.content[:_TOP].lstrip()
    return next((cause for sign, cause in _CAUSES.items() if re.match(sign, top)), None)


def recognises(text: Text) -> bool:
    return _cause(text) is not None


def read(texts: list[Text]) -> NoReturn:
    raise Spot(texts[0].file).error(str(_cause(texts[0])))
