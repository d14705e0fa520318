"""What is read from Kubernetes objects, from the reader's own tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from closeknit.adapters.kubernetes.objects.kinds import KINDS, POD
from closeknit.adapters.kubernetes.objects.vocabulary.findings import PLACEMENT_WORDS
from closeknit.adapters.kubernetes.objects.vocabulary.marks import MARKS
from closeknit.adapters.kubernetes.objects.vocabulary.specs import KEYS, OBJECTS, Fields
from manual.text import blocks, code, table

_Rows = Iterator[Sequence[str]]


def _kinds() -> _Rows:
    groups = defaultdict(list)
    for kind in KINDS:
        groups[kind.group].append(kind)
    for group, kinds in groups.items():
        cells = (", ".join(kind.name for kind in kinds if kind.live == live) for live in (True, False))
        yield f"`{group}`" if group else "core", *cells


def _marks() -> _Rows:
    for one in MARKS:
        prefix = f"`{one.prefix}`" if one.prefix else ""
        lists = (code(names.split()) for names in (one.read, one.unsupported, one.harmless))
        yield one.project, prefix, *lists, "wait" * one.is_closed


def _parts(fields: Fields | None, path: str, seen: set[Fields]) -> _Rows:
    """A part that several kinds share is listed where it first occurs."""
    if fields is None or fields is KEYS or fields in seen:
        return
    seen.add(fields)
    if "metadata" not in fields.read or "spec" not in fields.read or len(fields.read) > 2:
        yield f"`{path.lstrip('.')}`", code(fields.read), code(fields.harmless), "wait" * fields.is_closed
    for name, inner in fields.read.items():
        yield from _parts(inner, f"{path}.{name}", seen)


def _fields() -> _Rows:
    seen: set[Fields] = set()
    for kind in sorted(OBJECTS, key=lambda kind: (kind is not POD, KINDS.index(kind))):
        is_shared = sum(one.name == kind.name for one in OBJECTS) > 1
        name = f"{kind.name} ({kind.group})" if is_shared else kind.name
        yield from ((name * (not n), *row) for n, row in enumerate(_parts(OBJECTS[kind], "", seen)))


def page() -> str:
    return blocks(
        "# Kubernetes kinds, annotations and fields",
        "A name that is not listed keeps its gang waiting where the last column says *wait*. Elsewhere it"
        f" does so if it is a near miss of a listed name, or holds one of {code(PLACEMENT_WORDS)}.",
        "## Kinds",
        table(("group", "in files and in the binder", "in files only"), _kinds()),
        "## Labels and annotations",
        table(("of", "prefix", "read", "the gang waits", "no bearing", "others"), _marks()),
        "## Fields",
        "A part that several kinds share, such as a pod's template, is listed where it first occurs.",
        table(("kind", "in", "read", "no bearing", "others"), _fields()),
    )
