"""The Kubernetes objects of some files, as one part of their round."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from closeknit.adapters.core.source import Decoded, InputWarning, Model, Part
from closeknit.adapters.fabric.part import FabricPart
from closeknit.adapters.kubernetes.files.missing_claims import stand_in_for_claims
from closeknit.adapters.kubernetes.files.reports import Reports
from closeknit.adapters.kubernetes.nodes.hosts import is_node_name
from closeknit.adapters.kubernetes.nodes.network import configmap
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import FAULTS, entries, mapping, moment
from closeknit.adapters.kubernetes.objects.origins import Translation
from closeknit.adapters.kubernetes.objects.settings import Elsewhere, Settings
from closeknit.adapters.kubernetes.objects.store import Key
from closeknit.adapters.kubernetes.translation.snapshot import Snapshot
from closeknit.adapters.kubernetes.workloads.admission import admit
from closeknit.adapters.kubernetes.workloads.controllers import JOB_KINDS, MAX_PODS, Controllers
from closeknit.models import NODE, InputError, Node, Round, expansion, hostlist
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NAME, MAX_NODES

_MOST_WARNINGS = 20


@dataclass(frozen=True, kw_only=True)
class ClusterPart(Part):
    snapshot: Snapshot
    translation: Translation

    def parse(self, model: type[Model]) -> Model:
        """A translation is a valid round as it stands."""
        return self.value if isinstance(self.value, model) else super().parse(model)


def translate(objects: Part, others: Sequence[Part], levels: Sequence[str] | None) -> list[Part]:
    """All parts of the round, once the objects have become one."""
    levels = None if levels is None else _checked(levels)
    reports = Reports()
    snapshot, fabrics = _snapshot(objects.value, reports)
    controllers = Controllers(snapshot)
    controllers.run()
    admit(snapshot)
    if controllers.too_large and expansion.is_limited():
        given = (one for one in objects.value if one.value.get("spec") is controllers.too_large.get("spec"))
        cause = f"takes the manifests to their limit of {MAX_PODS:,} pods"
        raise next(given, objects).locate(("spec",)).error(cause)
    parts = [*others, *fabrics]
    for part in [one for one in parts if isinstance(one, FabricPart)] if levels is not None else ():
        part.locate(()).warn("the fabric is not used, because the levels are given")
        parts.remove(part)
    settings = Settings(levels=levels, live=False, elsewhere=_elsewhere(parts))
    for warning in stand_in_for_claims(snapshot):
        warnings.warn(warning, InputWarning, stacklevel=2)
    found = snapshot.translate(_latest(snapshot), settings)
    for warning in found.warnings[:_MOST_WARNINGS]:
        warnings.warn(_printable(warning), InputWarning, stacklevel=2)
    if (more := len(found.warnings) - _MOST_WARNINGS) > 0:
        warnings.warn(f"and {more:,} more warnings about Kubernetes objects", InputWarning, stacklevel=2)
    round = found.round
    if waiting := reports.waiting(snapshot, controllers, found):
        round = round.model_copy(update={"gangs": (*round.gangs, *waiting)})
    if not snapshot.all(kinds.NODE):  # of the other files' nodes, only what is new
        nodes = (
            Node(name=one.name, topology=one.topology, machine=one.machine)
            for one in round.nodes
            if one.topology or one.machine
        )
        round = round.model_copy(update={"nodes": tuple(nodes)})
    value = {name: getattr(round, name) for name in round.model_fields_set} if parts else round
    is_cluster = bool(snapshot.all(kinds.NODE)) or (bool(round.nodes) and not _lists_nodes(parts))
    own = ClusterPart(value, objects.locate, is_cluster=is_cluster, snapshot=snapshot, translation=found)
    return [own, *parts]


def _checked(levels: Sequence[str]) -> tuple[str, ...]:
    named = tuple(levels.split(",") if isinstance(levels, str) else levels)
    Round.parse({"levels": named})
    return named


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


def _snapshot(objects: list[Decoded], reports: Reports) -> tuple[Snapshot, list[Part]]:
    snapshot, fabrics = Snapshot(), list[Part]()
    skipped: list[Decoded] = []
    generated = Counter[str]()
    for found in objects:
        raw = found.value
        if (kind := kinds.kind_of(raw)) is None:
            _check_header(found)
            reports.unread.append(found)
            if meant := kinds.likely_kind(raw):
                stated = f"{quoted(raw['kind'])} of {quoted(raw['apiVersion'])}"
                found.locate(("kind",)).warn(f"skipped {stated}. Did you mean {meant}?")
            else:
                skipped.append(found)
            continue
        metadata = raw.get("metadata")
        name = metadata.get("name") if type(metadata) is dict else None
        if type(name) is not str or not name or len(name) > MAX_NAME or not name.isprintable():
            if (name := _mended_name(found, generated, found is objects[-1])) is None:
                continue
            raw = raw | {"metadata": metadata | {"name": name}}
        key = str(metadata.get("namespace") or "default") if kind.namespaced else "", name
        if kind is kinds.NODE and not is_node_name(name):
            found.locate(()).warn(f"{quoted(name)} cannot be the name of a node, so it is left out")
            continue
        if kind is kinds.CONFIG_MAP:
            fabrics += _network_in(found, skipped)
            continue
        if "uid" not in metadata or kind in JOB_KINDS:
            reports.given[Key(kind, *key)] = found
        is_repeated = key in snapshot.all(kind)
        if snapshot.put_as(kind, key, raw) and is_repeated:
            found.locate(()).warn(f"{Key(kind, *key)} is given again, and the later one counts")
    if skipped:
        counts = Counter(str(one.value["kind"])[:80] for one in skipped).most_common()
        named = ", ".join(f"{count:,} {kind}" for kind, count in counts[:8]) + ", and others" * (
            len(counts) > 8
        )
        file = skipped[0].locate(()).file
        warnings.warn(
            _printable(f"{file}: skipped what closeknit does not read: {named}"), InputWarning, stacklevel=2
        )
    return snapshot, fabrics


def _check_header(found: Decoded) -> None:
    for field in ("apiVersion", "kind"):
        if not found.value.get(field):
            raise found.locate(()).error(f"a Kubernetes object needs its {field}. Is the file cut off?")


def _mended_name(found: Decoded, generated: Counter[str], is_last: bool) -> str | None:
    metadata = found.value.get("metadata")
    metadata = metadata if type(metadata) is dict else {}
    name = metadata.get("name")
    if name in (None, "") and (prefix := metadata.get("generateName")):
        generated[str(prefix)] += 1
        name = f"{str(prefix).rstrip('-')}-{generated[str(prefix)]}"
    if type(name) in (str, int, float) and 0 < len(str(name)) <= MAX_NAME and str(name).isprintable():
        return str(name)
    cause = f"{quoted(name)} cannot be a name" if name else f"the {found.value['kind']} has no metadata.name"
    if is_last and not name:
        raise found.locate(()).error(f"{cause}. Is the file cut off?")
    found.locate(()).warn(f"{cause}, so it is left out")
    return None


def _network_in(found: Decoded, skipped: list[Decoded]) -> list[Part]:
    try:
        parts = list[Part](
            filter(None, [configmap.part_in(found.value), *configmap.machines_in(found.value)])
        )
    except InputError as error:
        raise found.locate(()).error(str(error)) from None
    skipped += [found] * (not parts)
    return parts


def _lists_nodes(parts: Sequence[Part]) -> bool:
    return any(isinstance(part.value, dict) and part.value.get("nodes") for part in parts)


def _elsewhere(parts: Sequence[Part]) -> Elsewhere:
    fabrics = [part for part in parts if isinstance(part, FabricPart)]

    def stated(*keys: str) -> tuple[str, ...]:
        lists = [part.value.get(key) for part in parts if isinstance(part.value, dict) for key in keys]
        longest = max((own for own in lists if isinstance(own, list | tuple)), key=len, default=())
        return tuple(str(level) for level in longest if level != NODE)

    @cache
    def of_fabrics(nodes: tuple[str, ...]) -> list[tuple[str, ...]]:
        ordered = sorted(fabrics, key=lambda part: part.is_blocks)
        trees = (configmap.lay_over(one.fabric, nodes) if nodes else one.fabric.tree(()) for one in ordered)
        return [tree.levels for tree in trees if tree.levels]

    main, side = stated("levels"), stated("sideLevels", "side_levels")

    def levels(nodes: Collection[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        found = of_fabrics(tuple(nodes)) if fabrics else []
        return main or next(iter(found), ()), side or next(iter(found[1:]), ())

    has_nodes = bool(fabrics) or _lists_nodes(parts)
    labels = partial(_labels_of_nodes, parts)
    return Elsewhere(has_nodes, bool(fabrics or main), levels, main, labels, _queues_in(parts))


def _queues_in(parts: Sequence[Part]) -> frozenset[str]:
    found = set[str]()
    for part in parts:
        with suppress(*FAULTS):  # the merge says where
            found.update(str(queue["name"]) for queue in entries(part.value, "queues"))
    return frozenset(found)


def _labels_of_nodes(parts: Sequence[Part]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for part in parts:
        with suppress(*FAULTS):  # the merge says where
            for node in map(Node.parse, part.value.get("nodes") or ()):
                for name in hostlist.expand(node.name, MAX_NODES - len(found)):
                    found[name] = node.labels | found.get(name, {})
    return found


def _latest(snapshot: Snapshot) -> float:
    """The files' own time, so that they give the same round tomorrow."""
    stamps = [raw["metadata"].get("creationTimestamp") for raw in snapshot.all(kinds.POD).values()]
    for raw in snapshot.all(kinds.NODE).values():
        with suppress(*FAULTS):
            stamps += [
                one.get("lastHeartbeatTime") for one in entries(mapping(raw, "status"), "conditions")[-1:]
            ]
    return moment(max((stamp for stamp in stamps if type(stamp) is str), default=None)) or 0
