"""The Kubernetes objects of some files, as one part of their round."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from closeknit.adapters.context import RoundContext
from closeknit.adapters.core.source import Decoded, Part, SourceLocation, warn
from closeknit.adapters.kubernetes.files.lists import objects_in
from closeknit.adapters.kubernetes.files.missing_claims import stand_in_for_claims
from closeknit.adapters.kubernetes.files.reports import Reports
from closeknit.adapters.kubernetes.nodes.hosts import is_node_name
from closeknit.adapters.kubernetes.nodes.network import configmap
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import entries, mapping, moment
from closeknit.adapters.kubernetes.objects.settings import FILES, Settings
from closeknit.adapters.kubernetes.objects.store import Key
from closeknit.adapters.kubernetes.translation.result import Translation
from closeknit.adapters.kubernetes.translation.snapshot import Snapshot
from closeknit.adapters.kubernetes.workloads.admission import admit
from closeknit.adapters.kubernetes.workloads.controllers import JOB_KINDS, MAX_PODS, Controllers
from closeknit.models import InputError, Node, expansion
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NAME

_MOST_WARNINGS = 20


@dataclass(frozen=True, kw_only=True)
class ClusterPart(Part):
    snapshot: Snapshot
    translation: Translation


class ObjectFiles:
    """The objects, with all that a cluster's controllers and its API server would have made of them."""

    def __init__(self, documents: list[Decoded]) -> None:
        self._snapshot, self._reports = Snapshot(), Reports()
        self._whole = SourceLocation(documents[0].locate(()).file)
        self._skipped: list[Decoded] = []
        self._generated = Counter[str]()
        self.hardware: list[Part] = []
        """The networks and machines that ConfigMaps hold."""
        objects = [found for document in documents for found in objects_in(document)]
        for found in objects:
            self._add(found, found is objects[-1])
        if self._skipped:
            _warn_of_skipped(self._skipped)
        self._controllers = Controllers(self._snapshot)
        self._controllers.run()
        admit(self._snapshot)
        if (job := self._controllers.too_large) and expansion.is_limited():
            given = (one.locate(("spec",)) for one in objects if one.value.get("spec") is job.get("spec"))
            raise next(given, self._whole).error(
                f"takes the manifests to their limit of {MAX_PODS:,} pods", "pastLimit"
            )

    def _add(self, found: Decoded, is_last: bool) -> None:
        raw = found.value
        if (kind := kinds.kind_of(raw)) is None:
            self._skip(found)
            return
        metadata = raw.get("metadata")
        name = metadata.get("name") if type(metadata) is dict else None
        if type(name) is not str or not name or len(name) > MAX_NAME or not name.isprintable():
            if (name := _mended_name(found, self._generated, is_last)) is None:
                return
            raw = raw | {"metadata": metadata | {"name": name}}
        key = str(metadata.get("namespace") or "default") if kind.namespaced else "", name
        if kind is kinds.NODE and not is_node_name(name):
            found.locate(()).warn(f"{quoted(name)} cannot be the name of a node, so it is left out")
        elif kind is kinds.CONFIG_MAP:
            self.hardware += (parts := _hardware_in(found))
            self._skipped += [found] * (not parts)
        else:
            if "uid" not in metadata or kind in JOB_KINDS:
                self._reports.given[Key(kind, *key)] = found
            is_repeated = key in self._snapshot.all(kind)
            if self._snapshot.put_as(kind, key, raw) and is_repeated:
                found.locate(()).warn(f"{Key(kind, *key)} is given again, and the later one counts")

    def _skip(self, found: Decoded) -> None:
        for field in ("apiVersion", "kind"):
            if not found.value.get(field):
                raise found.locate(()).error(f"a Kubernetes object needs its {field}. Is the file cut off?")
        self._reports.unread.append(found)
        if meant := kinds.likely_kind(found.value):
            stated = f"{quoted(found.value['kind'])} of {quoted(found.value['apiVersion'])}"
            found.locate(("kind",)).warn(f"skipped {stated}. Did you mean {meant}?")
        else:
            self._skipped.append(found)

    def translate(self, context: RoundContext, levels: tuple[str, ...] | None) -> ClusterPart:
        snapshot, whole, has_nodes = self._snapshot, self._whole, bool(self._snapshot.all(kinds.NODE))
        stand_in_for_claims(snapshot)
        found = snapshot.translate(_latest(snapshot), Settings(levels=levels, source=FILES, context=context))
        for warning in found.warnings[:_MOST_WARNINGS]:
            warn(_printable(warning))
        if (more := len(found.warnings) - _MOST_WARNINGS) > 0:
            warn(f"and {more:,} more warnings about Kubernetes objects")
        round = found.round
        if waiting := self._reports.waiting(snapshot, self._controllers, found):
            round = round.replace(gangs=(*round.gangs, *waiting))
        if not has_nodes:  # of the other files' nodes, only what is new
            known = (one for one in round.nodes if one.topology or one.machine)
            nodes = (Node(name=one.name, topology=one.topology, machine=one.machine) for one in known)
            round = round.replace(nodes=tuple(nodes))
        is_cluster = has_nodes or bool(round.nodes and not context.nodes)
        return ClusterPart(
            round, lambda _: whole, is_cluster=is_cluster, snapshot=snapshot, translation=found
        )


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


def _warn_of_skipped(skipped: list[Decoded]) -> None:
    counts = Counter(str(one.value["kind"])[:80] for one in skipped).most_common()
    named = [f"{count:,} {kind}" for kind, count in counts[:8]] + ["and others"] * (len(counts) > 8)
    file = skipped[0].locate(()).file
    warn(_printable(f"{file}: skipped what closeknit does not read: {', '.join(named)}"))


def _hardware_in(found: Decoded) -> list[Part]:
    try:
        return list(filter(None, (configmap.part_in(found.value), *configmap.machines_in(found.value))))
    except InputError as error:
        raise found.locate(()).error(str(error), error.code) from None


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


def _latest(snapshot: Snapshot) -> float:
    """The files' own time, so that they give the same round tomorrow."""
    stamps = [raw["metadata"].get("creationTimestamp") for raw in snapshot.all(kinds.POD).values()]
    for raw in snapshot.all(kinds.NODE).values():
        with suppress(*FAULTS):
            stamps.append(entries(mapping(raw, "status"), "conditions")[-1].get("lastHeartbeatTime"))
    return moment(max((stamp for stamp in stamps if type(stamp) is str), default=None)) or 0
