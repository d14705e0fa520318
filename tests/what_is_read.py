"""The manual's page of what is read from Kubernetes objects. `python -m tests.what_is_read` writes it."""

from collections import defaultdict
from pathlib import Path

from closeknit.adapters.kubernetes.objects.kinds import KINDS, POD
from closeknit.adapters.kubernetes.objects.vocabulary.findings import PLACEMENT_WORDS
from closeknit.adapters.kubernetes.objects.vocabulary.marks import MARKS
from closeknit.adapters.kubernetes.objects.vocabulary.specs import KEYS, OBJECTS

PAGE = Path(__file__).parents[1] / "docs" / "kubernetes-fields.md"
_TEXT = """# Kubernetes kinds, annotations and fields

`python -m tests.what_is_read` writes this page from the reader's own tables.
[Kubernetes objects](kubernetes.md) says what each thing means.

A name that is not listed keeps its gang waiting where the last column says *wait*. Elsewhere it does so
if it is a near miss of a listed name, or holds one of {words}.

## Kinds

{kinds}

## Labels and annotations

closeknit's own are [listed apart](kubernetes.md#annotations).

{marks}

## Fields

A part that several kinds share, such as a pod's template, is listed where it first occurs.

{fields}
"""


def _code(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _kinds():
    groups = defaultdict(list)
    for kind in KINDS:
        groups[kind.group].append(kind)
    for group, kinds in groups.items():
        cells = (", ".join(kind.name for kind in kinds if kind.live == live) for live in (True, False))
        yield f"`{group}`" if group else "core", *cells


def _marks():
    for one in MARKS:
        prefix = f"`{one.prefix}`" if one.prefix else ""
        lists = (_code(names.split()) for names in (one.read, one.unsupported, one.harmless))
        yield one.project, prefix, *lists, "wait" * one.is_closed


def _fields(fields, path, seen):
    if fields is None or fields is KEYS or fields in seen:
        return
    seen.add(fields)
    if "metadata" not in fields.read or "spec" not in fields.read or len(fields.read) > 2:
        yield f"`{path}`", _code(fields.read), _code(fields.harmless), "wait" * fields.is_closed
    for name, inner in fields.read.items():
        yield from _fields(inner, f"{path}.{name}", seen)


def page():
    seen, fields = set(), []
    for kind in sorted(OBJECTS, key=lambda kind: (kind is not POD, KINDS.index(kind))):
        is_shared = sum(one.name == kind.name for one in OBJECTS) > 1
        name = f"{kind.name} ({kind.group})" if is_shared else kind.name
        rows = _fields(OBJECTS[kind], "", seen)
        fields += [(name * (not n), path.replace("`.", "`"), *rest) for n, (path, *rest) in enumerate(rows)]
    return _TEXT.format(
        words=_code(PLACEMENT_WORDS),
        kinds=_table(("group", "in files and in the binder", "in files only"), _kinds()),
        marks=_table(("of", "prefix", "read", "the gang waits", "no bearing", "others"), _marks()),
        fields=_table(("kind", "in", "read", "no bearing", "others"), fields),
    )


if __name__ == "__main__":
    PAGE.write_text(page())
