"""Files in, one round out: load, decode, detect, translate Slurm's and Kubernetes' objects, merge.

Bad input raises `InputError`. Doubtful input is read, with an `InputWarning`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from closeknit.adapters.context import context_of
from closeknit.adapters.core import files, syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import InputWarning, Part
from closeknit.adapters.detect import detect
from closeknit.adapters.fabric.part import FabricPart
from closeknit.adapters.merge import merge
from closeknit.adapters.merge.faults import sound
from closeknit.adapters.slurm.records import SlurmPart
from closeknit.models import Gang, InputError, Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.document import collector_paused
from closeknit.models.errors import GangError
from closeknit.models.options import InvalidGangs

__all__ = ["InputWarning", "plan_from", "read", "read_plan", "round_from"]

Levels = str | Sequence[str] | None


@checked
def read(*paths: str | Path, levels: Levels = None, invalid_gangs: InvalidGangs | None = None) -> Round:
    """The round that these files describe together, in any mix of formats. `-` is standard input.

    `levels` are labels of Kubernetes nodes, widest first, in place of the network that would be found.
    `invalid_gangs` takes the place of the round's `options.invalidGangs`.
    """
    with collector_paused():
        return merge(read_parts(paths, levels, invalid_gangs))


def read_parts(
    paths: Sequence[str | Path], levels: Levels, invalid_gangs: InvalidGangs | None = None
) -> list[Part]:
    if not paths:
        raise InputError("name at least one file to read")
    if sum(str(path) == files.STDIN for path in paths) > 1:
        raise InputError("standard input (-) can be read only once")
    return parts_from(map(files.load, paths), levels, invalid_gangs)


def read_plan(path: str | Path) -> Plan:
    """A plan in JSON or YAML. `-` is standard input."""
    return plan_from(*files.load(path))


def round_from(
    contents: Iterable[tuple[str, bytes]], levels: Levels = None, invalid_gangs: InvalidGangs | None = None
) -> Round:
    """As `read`, from each file's name and bytes. The name serves only in messages."""
    with collector_paused():
        return merge(parts_from(contents, levels, invalid_gangs))


def parts_from(
    contents: Iterable[tuple[str, bytes]], levels: Levels, invalid_gangs: InvalidGangs | None = None
) -> list[Part]:
    parts, documents = detect(decode(name, data) for name, data in contents)
    parts = sound(parts, bool(documents), invalid_gangs)
    if listings := [part for part in parts if isinstance(part, SlurmPart)]:
        from closeknit.adapters.slurm.translation.assembly import translate  # only Slurm pays for it

        others = [part for part in parts if not isinstance(part, SlurmPart)]
        parts = [translate(listings, others), *others]
    if not documents and levels is not None:
        raise InputError("name labels of Kubernetes nodes, and no file holds Kubernetes objects", ("levels",))
    if not documents:
        return parts
    from closeknit.adapters.kubernetes.files.reader import ObjectFiles  # a round does not pay for this import

    if levels is not None:
        levels = tuple(levels.split(",") if isinstance(levels, str) else levels)
        Round.parse({"levels": levels})
    objects = ObjectFiles(documents)
    parts += objects.hardware
    for part in [one for one in parts if isinstance(one, FabricPart)] if levels is not None else ():
        part.locate(()).warn("the fabric is not used, because the levels are given")
        parts.remove(part)
    return [objects.translate(context_of(parts), levels), *parts]


def plan_from(name: str, data: bytes) -> Plan:
    with collector_paused():
        first, *others = syntax.documents(decode(name, data))
    if not isinstance(first.value, dict):
        raise first.locate(()).error(
            "is not a plan, as `closeknit solve -o json` or `-o yaml` writes one", "malformed"
        )
    if "placements" not in first.value and first.value.keys() & {"nodes", "gangs"}:
        raise first.locate(()).error("is a round, where a plan is expected", "malformed")
    if others:
        raise others[0].locate(()).error("a plan is one document, and a second begins here", "malformed")
    return first.parse(Plan)


@contextmanager
def faults_in(parts: Callable[[], Sequence[Part]]) -> Iterator[None]:
    """`parts` may read the files again. A gang that is in none of them keeps its error as it is."""
    try:
        yield
    except GangError as error:
        for part in parts():
            if error.gang in (names := _gang_names(part)):
                place = ("gangs", names.index(error.gang), *error.place[2:])
                raise part.locate(place).take(error) from None
        raise


def _gang_names(part: Part) -> list[str]:
    value = part.value
    gangs = value.gangs if isinstance(value, Round) else value.get("gangs") if isinstance(value, dict) else ()
    return [gang.name if isinstance(gang, Gang) else str(gang["name"]) for gang in gangs or ()]
