"""What is wrong with the workloads of some files, each at its file and line."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from closeknit.adapters.core.source import Decoded, warn
from closeknit.adapters.kubernetes.drafts.entry import placeholder
from closeknit.adapters.kubernetes.objects import gpus, kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, marks_of, whole
from closeknit.adapters.kubernetes.objects.store import Key, Name, Store
from closeknit.adapters.kubernetes.objects.vocabulary.findings import findings
from closeknit.adapters.kubernetes.objects.vocabulary.specs import OBJECTS
from closeknit.adapters.kubernetes.translation.result import Translation
from closeknit.adapters.kubernetes.workloads.controllers import Controllers
from closeknit.adapters.kubernetes.workloads.dialects import native
from closeknit.models import Gang
from closeknit.models.errors import Place
from closeknit.models.limits import MAX_NAME, MAX_REPLICAS

_MOST_LOCATED, _MOST_WARNINGS = 1000, 20
_MOST_TYPED = 200
"""More objects than that were written by a program."""
_POD_GROUPS = (kinds.COSCHEDULING_GROUP, kinds.VOLCANO_GROUP, kinds.KAI_GROUP, kinds.NATIVE_GROUP)
_GROUPS = (*_POD_GROUPS, kinds.KUEUE_WORKLOAD)
_OF_KUEUE = ("kueue.x-k8s.io/workload", "kueue.x-k8s.io/pod-group-name")
_IN_TEXT = re.compile(r"""/gpu["']?: *["']?[1-9{$]""")


class Reports:
    def __init__(self) -> None:
        self.given: dict[Key, Decoded] = {}
        """The objects that no API server has seen, and the jobs."""
        self.unread: list[Decoded] = []
        """The objects of other kinds."""
        self._said: set[tuple[int, Place]] = set()

    def _say(self, found: Decoded, place: Place, cause: str) -> str:
        """Warn once. Returns the file and line, to put before a gang's reason."""
        is_new = (id(found), place) not in self._said
        self._said.add((id(found), place))
        if len(self._said) > _MOST_LOCATED:
            return ""
        location = found.locate(place)
        if is_new and len(self._said) <= _MOST_WARNINGS:
            location.warn(cause)
        return f"{location}: "

    def waiting(self, store: Store, controllers: Controllers, found: Translation) -> list[Gang]:
        """Warn of all that is wrong. Returns a gang on hold for each workload that has none."""
        waiting = self._refused(controllers) | self._of_other_kinds()
        for key, cause in controllers.idle.items():
            if key in self.given and "uid" not in self.given[key].value["metadata"]:
                self._say(self.given[key], (), f"{key} {cause}, so it gets no pods")
        typed = (pair for pair in self.given.items() if "uid" not in pair[1].value["metadata"])
        for key, one in islice((pair for pair in typed if pair[0].kind in OBJECTS), _MOST_TYPED):
            for finding in findings(key.kind, one.value) if "status" not in one.value else ():
                self._say(one, finding.place, finding.cause)
        self._malformed(store, found)
        waiting = self._without_pods(store, found) | waiting
        if (more := len(self._said) - _MOST_WARNINGS) > 0:
            warn(f"and {more:,} more warnings about workloads")
        return [
            placeholder(f"{name}~manifest" if name in found.gangs else name, min(size, MAX_REPLICAS), cause)
            for name, (size, cause) in waiting.items()
        ]

    def _refused(self, controllers: Controllers) -> dict[str, tuple[int, str]]:
        waiting = {}
        for key, refusal in controllers.refused.items():
            where = ""
            if one := self.given.get(key):
                place = refusal.place or _place_of(refusal.field, one.value) or ()
                where = self._say(one, place, refusal.cause)
            waiting[f"{key.namespace}/{key.name}"] = 1, f"{where}its {key.kind.name} {refusal}"
        return waiting

    def _malformed(self, store: Store, found: Translation) -> None:
        """The gangs with a broken field, in a pod that was written or in the template of a job."""
        broken = ((name, one.fault) for name, one in found.gangs.items() if one.fault)
        for name, (cause, field) in islice(broken, _MOST_WARNINGS):
            pod = next(iter(found.gangs[name].pods.values()))
            own = [Key(kinds.POD, pod.namespace, pod.name)]
            with suppress(*FAULTS):
                owner = (store.get(*own[0]) or {})["metadata"]["ownerReferences"][0]["name"]
                own += [key for key in self.given if key[1:] == (pod.namespace, owner)]
            likely = [self.given[key] for key in own if key in self.given]
            for one in (*likely, *islice(self.given.values(), _MOST_TYPED)):
                if place := _place_of(field, one.value):
                    self._say(one, place, cause)
                    break
            else:
                for one in likely[:1]:
                    self._say(one, (), cause)

    def _of_other_kinds(self) -> dict[str, tuple[int, str]]:
        """Of one that a cluster has, the pods tell all that matters."""
        waiting = {}
        for one in self.unread:
            metadata = one.value.get("metadata")
            if type(metadata) is not dict or metadata.get("ownerReferences"):
                continue
            stated = {key: value for key, value in one.value.items() if key not in ("metadata", "status")}
            if any(_asks_for_gpus(part) for _, part in _parts(stated)):
                name = f"{metadata.get('namespace') or 'default'}/"
                name += str(metadata.get("name") or metadata.get("generateName"))
                name, kind = (_printable(text) for text in (name, str(one.value["kind"])))
                cause = f"{kind} {name} asks for GPUs, and closeknit does not read that kind"
                where = self._say(one, (), cause)
                if "uid" not in metadata and kind != "DaemonSet":
                    waiting[name] = 1, where + cause
        return waiting

    def _without_pods(self, store: Store, found: Translation) -> dict[str, tuple[int, str]]:
        """The PodGroups and Kueue's Workloads that are written down without their pods."""
        waiting = {}
        groups = {key: one for key, one in self.given.items() if key.kind in _GROUPS}
        used = {origin.group for origin in found.gangs.values()} if groups else set()
        named = _named_by_pods(store) if groups.keys() - used else set()
        for key, one in groups.items():
            name = f"{key.namespace}/{key.name}"
            is_made = key.kind is kinds.KUEUE_WORKLOAD and one.value["metadata"].get("ownerReferences")
            if not (is_made or key in used or name in found.gangs or key[1:] in named):
                with suppress(*FAULTS):
                    size = min(_size_of(mapping(one.value, "spec")), 10**6)
                    cause = f"none of the {size} pods that it needs exists"
                    waiting[name] = size, self._say(one, (), f"{key}: {cause}") + cause
        return waiting


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:MAX_NAME]))


def _parts(value: object, depth: float = math.inf) -> Iterator[tuple[Place, Raw]]:
    """Each mapping in a value, down to a depth."""
    stack: list[tuple[Place, object]] = [((), value)]
    while stack:
        place, value = stack.pop()
        if len(place) >= depth:
            continue
        if type(value) is dict:
            yield place, value
            stack += [((*place, key), inner) for key, inner in value.items()]
        elif type(value) is list:
            stack += [((*place, number), inner) for number, inner in enumerate(value)]


def _place_of(field: tuple[Raw, str] | None, raw: Raw) -> Place | None:
    if field is None:
        return None
    return next(((*place, field[1]) for place, part in _parts(raw) if part == field[0]), None)


def _asks_for_gpus(part: Raw) -> bool:
    """Also in a manifest that it holds as text, as an Argo Workflow does."""
    stated = (value for key, value in part.items() if "resource" in key.lower())
    amounts = (pair for value in stated for _, own in _parts(value, 2) for pair in own.items())
    named = (name for name, amount in amounts if amount not in (0, "0"))
    return (
        any(gpus.is_gpu(name) or "gpu" in name or "/mig-" in name for name in named)
        or any(part.get(key) for key in ("resourceClaims", "gpu", "gpus", "gpu-fraction", "gpu-memory"))
        or any(_IN_TEXT.search(text) for text in part.values() if type(text) is str)
    )


def _size_of(spec: Raw) -> int:
    of_kueue = sum(whole(one, "count", 1) for one in entries(spec, "podSets"))
    return max(1, of_kueue, whole(spec, "minMember"), native.minimum_of(spec, 1))


def _named_by_pods(store: Store) -> set[Name]:
    """The native PodGroups and the Workloads. Neither need be the group that names its pods' gang."""
    found = set()
    for (namespace, _), raw in store.all(kinds.POD).items():
        with suppress(*FAULTS):
            marks = marks_of(raw)
            names = mapping(raw, "spec", "schedulingGroup").get("podGroupName"), *map(marks.get, _OF_KUEUE)
            found |= {(namespace, name) for name in names if name}
    return found
