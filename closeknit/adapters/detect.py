"""Which reader gets which file, told by content alone. A new format is one entry in one of these tables.

A reader gets everything that it recognises at once, because a switch or an object in one file may refer to
one in another.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from closeknit.adapters.core import syntax
from closeknit.adapters.core.source import Decoded, Part, Text
from closeknit.adapters.fabric import infiniband, lldp, nvidia_smi, stored
from closeknit.adapters.slurm import blocks, switches, topology_yaml
from closeknit.adapters.slurm.outputs import batch_script, configuration, openapi, scontrol, tables
from closeknit.adapters.traces import nodes

Input = TypeVar("Input", Text, Decoded)

_UNKNOWN = (
    "is neither a round (a JSON or YAML mapping with fields such as nodes) nor a known format: Kubernetes"
    " objects, Slurm's configuration, a batch script, or the output of scontrol, squeue, sinfo,"
    " ibnetdiscover, iblinkinfo, `lldpctl -f json` or `nvidia-smi topo -m`"
)


class Format(Protocol[Input]):
    """The module of a format."""

    def recognises(self, one: Input, /) -> bool: ...
    def read(self, recognised: list[Input], /) -> list[Part]: ...


TEXT_FORMATS: list[Format[Text]] = [
    *(batch_script, infiniband, nvidia_smi, scontrol, blocks, switches, configuration, tables, nodes)
]
"""Formats with a syntax of their own. The first match wins, and any other file is JSON or YAML."""

DOCUMENT_FORMATS: list[Format[Decoded]] = [topology_yaml, openapi, lldp, stored]
"""What a JSON or YAML document can be, besides Kubernetes objects or a round. The first match wins."""
_OF_OBJECTS = ("apiVersion", "kind", "items", "kubernetes.io/hostname")


def detect(texts: Iterable[Text]) -> tuple[list[Part], list[Decoded]]:
    """The parts, and the documents of Kubernetes objects, which are translated in the light of the parts."""
    from_texts, others = _dispatch(TEXT_FORMATS, texts)
    parts, rest = _dispatch(DOCUMENT_FORMATS, [one for text in others for one in syntax.documents(text)])
    parts += [_own_part(document) for document in rest if not _holds_objects(document.value)]
    return from_texts + parts, [document for document in rest if _holds_objects(document.value)]


def _holds_objects(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and not first.keys().isdisjoint(_OF_OBJECTS)


def _own_part(document: Decoded) -> Part:
    if not isinstance(document.value, dict):
        raise document.locate(()).error(_UNKNOWN, "malformed")
    if "placements" in document.value and not document.value.keys() & {"nodes", "gangs"}:
        raise document.locate(()).error("is a plan, where a round is expected", "malformed")
    return Part(document.value, document.locate)


def _dispatch(formats: Sequence[Format[Input]], inputs: Iterable[Input]) -> tuple[list[Part], list[Input]]:
    """What the formats read, and the inputs that none of them recognises."""
    parts, rest = [], list(inputs)
    for format in formats:
        taken: list[Input] = []
        left: list[Input] = []
        for item in rest:
            (taken if format.recognises(item) else left).append(item)
        if taken:
            parts += format.read(taken)
        rest = left
    return parts, rest
