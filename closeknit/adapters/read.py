"""Files in, one round out: load, decode, detect, merge.

Bad input raises `InputError`. Doubtful input is read, with an `InputWarning`.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from closeknit.adapters import files, native, syntax
from closeknit.adapters.decode import decode
from closeknit.adapters.detect import parts_of
from closeknit.adapters.merge import merge
from closeknit.adapters.objects import ObjectsPart
from closeknit.adapters.source import InputWarning, Part
from closeknit.models import InputError, Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.document import collector_paused

__all__ = ["InputWarning", "plan_from", "read", "read_plan", "round_from"]


@checked
def read(*paths: str | Path, levels: str | Sequence[str] | None = None) -> Round:
    """The round that these files describe together, in any mix of formats. `-` is standard input.

    `levels` are labels of Kubernetes nodes, widest first, in place of the network that would be found.
    """
    with collector_paused():
        return merge(read_parts(paths, levels))


def read_parts(paths: Sequence[str | Path], levels: str | Sequence[str] | None) -> list[Part]:
    if not paths:
        raise InputError("name at least one file to read")
    if sum(str(path) == files.STDIN for path in paths) > 1:
        raise InputError("standard input (-) can be read only once")
    return parts_from(map(files.load, paths), levels)


def read_plan(path: str | Path) -> Plan:
    """A plan in JSON or YAML. `-` is standard input."""
    return plan_from(*files.load(path))


def round_from(contents: Iterable[tuple[str, bytes]], levels: str | Sequence[str] | None = None) -> Round:
    """As `read`, from each file's name and bytes. The name serves only in messages."""
    with collector_paused():
        return merge(parts_from(contents, levels))


def parts_from(contents: Iterable[tuple[str, bytes]], levels: str | Sequence[str] | None) -> list[Part]:
    parts = parts_of(decode(name, data) for name, data in contents)
    objects = next((part for part in parts if isinstance(part, ObjectsPart)), None)
    if levels is not None and objects is None:
        raise InputError("name labels of Kubernetes nodes, and no file holds Kubernetes objects", ("levels",))
    if objects is None:
        return parts
    from closeknit.adapters.kubernetes.reader import translate  # a round does not pay for this import

    return translate(objects, [part for part in parts if part is not objects], levels)


def plan_from(name: str, data: bytes) -> Plan:
    with collector_paused():
        return native.read_plan(syntax.documents(decode(name, data)))
