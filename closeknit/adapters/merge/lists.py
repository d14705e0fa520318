"""How the entries of a round's lists meet across files. Nodes, which come in ranges, are in `merge`."""

from collections.abc import Iterator

from closeknit.adapters.merge.values import SourcedValue, origin
from closeknit.models.errors import quoted

Entries = list[list[SourcedValue]]
"""For each entry of the merged list, all that the parts say of it."""


def by_name(lists: list[SourcedValue], what: str, field: str = "name") -> Entries:
    """Entries of one name are one thing. A part may name it only once."""
    named: dict[str, list[SourcedValue]] = {}
    for entry in _entries(lists):
        name = getattr(entry.value, field)
        sources = named.setdefault(name, [])
        if sources and sources[-1].part is entry.part:
            raise origin([entry], (field,)).error(f"there is already a {what} {quoted(name)}", "duplicate")
        sources.append(entry)
    return list(named.values())


def gangs(lists: list[SourcedValue]) -> Entries:
    """A gang is stated whole: two jobs that share a name by accident must not blend into one."""
    entries = by_name(lists, "gang")
    repeated = [sources for sources in entries if len(sources) > 1]
    for first, *others in repeated:
        for other in others:
            if other.value != first.value:
                cause = f"there is already a different gang {quoted(first.value.name)}, at {first.location}"
                raise origin([other], ("name",)).error(cause, "duplicate")
    if repeated:
        first, second = repeated[0][:2]
        more = f". So do {len(repeated) - 1:,} more." if len(repeated) > 1 else ""
        second.location.warn(
            f"gang {quoted(first.value.name)} is the same as at {first.location}, and counts once{more}"
        )
    return [sources[:1] for sources in entries]


def reservations(lists: list[SourcedValue]) -> Entries:
    entries = by_name(lists, "reservation for", "gang")
    for first, *others in entries:
        for other in others:
            if set(other.value.nodes) != set(first.value.nodes):
                cause = f"{first.location} reserves other nodes for {quoted(first.value.gang)}"
                raise origin([other], ("nodes",)).error(cause, "conflict")
    return [sources[:1] for sources in entries]


def one_after_another(lists: list[SourcedValue]) -> Entries:
    """Entries without names all hold. One that repeats another part's counts once."""
    first_part: dict[str, object] = {}
    return [
        [entry]
        for entry in _entries(lists)
        if first_part.setdefault(entry.value.model_dump_json(), entry.part) is entry.part
    ]


def _entries(lists: list[SourcedValue]) -> Iterator[SourcedValue]:
    for listed in lists:
        for position, value in enumerate(listed.value):
            yield SourcedValue(value, listed.part, (*listed.place, position))
