"""Kueue gives each pod set one flavor of each group of resources that it asks for."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.entry import Charge
from closeknit.adapters.kubernetes.drafts.roles import RoleDraft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, listed, mapping, texts
from closeknit.adapters.kubernetes.objects.node_terms import terms_of_selector
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.requests import requests_of
from closeknit.adapters.kubernetes.pods.needs import PodNeeds, stages_of
from closeknit.adapters.kubernetes.queues.kueue import PREFIX, admission_of, has_quota
from closeknit.adapters.kubernetes.queues.paths import QueuePath
from closeknit.adapters.kubernetes.queues.specs import counted_as, covered_by
from closeknit.models import InputError, Node, Taint
from closeknit.models.flavor import GPUS
from closeknit.models.selection import NodeSet
from closeknit.state.cluster.selection import HARD, untolerated

_LEVELS = tuple(f"{PREFIX}podset-{need}-topology" for need in ("required", "preferred", "slice-required"))
_OF_TOPOLOGY = (*_LEVELS, f"{_LEVELS[-1]}-constraints", PREFIX + "podset-unconstrained-topology")


class _KueuePodSet(NamedTuple):
    parts: list[RoleDraft]
    needs: list[PodNeeds]
    """Of each part's first pod."""


_Specs = dict[str, Raw]
"""Of flavors, by name."""


def narrow_spreads(draft: Draft, path: QueuePath) -> None:
    """Kueue adds a flavor's labels to the pod's selector, so no spread compares the nodes of no flavor."""
    groups = [] if has_quota(draft) else entries(mapping(path.steps[0].raw, "spec"), "resourceGroups")
    for pod in (pod for pod in draft.pods if pod.spec.get("topologySpreadConstraints")):
        asked = requests_of(pod.raw, pod.spec)
        for group in (one for one in groups if {*asked.resources, *asked.gpus} & {*covered_by(one)}):
            each = [terms_of_selector(texts(spec, "nodeLabels")) for spec in _specs(draft, group).values()]
            if each and all(each):
                draft.confine([pod], [lists[0][0] for lists in each])


def offer(draft: Draft, path: QueuePath, parts: list[RoleDraft], needs: Mapping[PodInfo, PodNeeds]) -> None:
    draft.is_in_line &= not draft.hold  # one that no flavor suits stays at the head, and others step aside
    is_reserved = has_quota(draft) and mapping(path.steps[0].raw, "status").get("flavorsReservation")
    if is_reserved and not any(pod.node for pod in draft.pods):
        return  # what the queue says it has reserved includes it
    for pod_set in _pod_sets(parts, needs):
        draft.fields.setdefault("flavors", []).extend(_choices(draft, pod_set, _offers(draft, path, pod_set)))
    for need, count in () if is_reserved else stages_of(draft):  # Kueue admits all stages at once
        what, held = f"its stage {need.pod.role}", draft.hold
        each = need.fields["resources"] | {GPUS: need.fields.get("gpus", 0)}
        for resources, specs in _offers(draft, path, _KueuePodSet([RoleDraft([need.pod])], [need])):
            amounts = {name: count * each.get(name, 0) for name in resources}
            draft.charges.append(Charge(what, amounts, tuple(specs), has_quota(draft)))
        if draft.hold != held:
            draft.hold = f"{draft.hold}, for {what}"


def _offers(draft: Draft, path: QueuePath, pod_set: _KueuePodSet) -> list[tuple[list[str], _Specs]]:
    """For each group of resources that it draws on, those resources and its flavors."""
    offers: list[tuple[list[str], _Specs]] = []
    is_in, spec = has_quota(draft), mapping(path.steps[0].raw, "spec")
    asked = _asked(draft, spec, pod_set)
    for group in entries(spec, "resourceGroups"):
        covered = covered_by(group)
        if resources := [counted for name, counted in asked.items() if name in covered]:
            specs = _specs(draft, group)
            specs = _held(draft, pod_set, covered, specs) if is_in else _open(draft, spec, pod_set, specs)
            offers += [(sorted(set(resources)), specs)] * bool(specs)
        asked = {name: counted for name, counted in asked.items() if name not in covered}
    if not is_in and (uncovered := sorted(asked.keys() - {"pods"})):
        draft.wait(f"its ClusterQueue {path.steps[0].name} does not cover {', '.join(uncovered)}")
    return offers


def _pod_sets(parts: list[RoleDraft], needs: Mapping[PodInfo, PodNeeds]) -> list[_KueuePodSet]:
    """Those of one `podset-group-name` have their flavors together."""
    found: dict[object, _KueuePodSet] = {}
    for part in parts:
        pod = part.pods[0]
        key = pod.annotations.get(PREFIX + "podset-group-name") or (pod.role, needs[pod].requests)
        own = found.setdefault(key, _KueuePodSet([], []))
        own.parts.append(part)
        own.needs.append(needs[pod])
    return list(found.values())


def _asked(draft: Draft, queue: Raw, pod_set: _KueuePodSet) -> dict[str, str]:
    """Each resource as Kueue names it, and as the round counts it."""
    cluster, asked = draft.tracker.cluster, {"pods": "pods"}
    covered = [name for group in entries(queue, "resourceGroups") for name in covered_by(group)]
    for need in pod_set.needs:
        names = (*need.requests.resources, *need.requests.gpus)
        asked |= {name: counted_as(cluster, name) for name in names if not name.startswith(EXCLUSIVE)}
        if need.devices.claims and need.fields.get("gpus") and not need.requests.gpus:
            # Only Kueue's configuration, which no dump holds, names the resource of a DeviceClass.
            serving = (name for name in covered if counted_as(cluster, name) == GPUS)
            asked[next(serving, "the GPUs of its claims")] = GPUS
        if "pods" in covered and "pods" not in need.fields["resources"] and not has_quota(draft):
            draft.wait("its ClusterQueue limits pods, and the nodes in the files do not count them")
    return asked


def _specs(draft: Draft, group: Raw) -> _Specs:
    names = (str(one["name"]) for one in entries(group, "flavors"))
    return {name: mapping(draft.tracker.get(kinds.FLAVOR, name) or {}, "spec") for name in names}


def _held(draft: Draft, pod_set: _KueuePodSet, covered: list[str], specs: _Specs) -> _Specs:
    """The one that Kueue gave it: as its Workload says, or by the labels that were added to its selector."""
    pods = [pod for part in pod_set.parts for pod in part.pods]
    given = [
        flavor
        for one in entries(admission_of(draft), "podSetAssignments")
        if str(one.get("name")).lower() in (str(pods[0].role).lower(), pods[0].labels.get(PREFIX + "podset"))
        for resource, flavor in texts(one, "flavors").items()
        if resource in covered and flavor in specs
    ]
    by_labels = sorted(specs, key=lambda name: -len(texts(specs[name], "nodeLabels")))
    hosts = (draft.tracker.cluster.hosts.get(pod.node or "") for pod in pods)
    for labels in (texts(pods[0].spec, "nodeSelector"), *[host.labels for host in hosts if host][:1]):
        given += [name for name in by_labels if texts(specs[name], "nodeLabels").items() <= labels.items()]
    return {given[0]: specs[given[0]]} if given else specs


def _open(draft: Draft, queue: Raw, pod_set: _KueuePodSet, specs: _Specs) -> _Specs:
    """Those that it may be given."""
    refusals = {name: _refusal(draft, queue, pod_set, name, spec) for name, spec in specs.items()}
    if all(refusals.values()):
        causes = "; ".join(f"{name} {cause}" for name, cause in refusals.items())
        draft.wait(f"no flavor of its ClusterQueue will do: {causes or 'there is none'}")
    return {name: spec for name, spec in specs.items() if not refusals[name]}


def _refusal(draft: Draft, queue: Raw, pod_set: _KueuePodSet, name: str, spec: Raw) -> str | None:
    for check in entries(mapping(queue, "admissionChecksStrategy"), "admissionChecks"):
        if name in (listed(check, "onFlavors") or [name]):
            return f"needs the AdmissionCheck {check.get('name')}, which is not supported"
    if checks := listed(queue, "admissionChecks"):
        return f"needs the AdmissionCheck {checks[0]}, which is not supported"
    taints = [_taint(one) for one in entries(spec, "nodeTaints")]
    for need in pod_set.needs:
        if barring := _barring(need.fields["tolerations"] + entries(spec, "tolerations"), taints):
            return f"has the taint {barring[0].key}, which it does not tolerate"
        if cause := _topology_refusal(draft, queue, need.pod, spec.get("topologyName")):
            return cause
    return None


def _topology_refusal(draft: Draft, queue: Raw, pod: PodInfo, topology: str | None) -> str | None:
    """Where every flavor of a queue has a topology, a pod need not ask for one."""
    if not any(draft.mark_of(pod, key) for key in _OF_TOPOLOGY):
        groups = entries(queue, "resourceGroups") if topology else ()
        is_implied = all(one.get("topologyName") for group in groups for one in _specs(draft, group).values())
        return None if is_implied else "is only for pods that ask for a topology"
    if not topology:
        return "has no topologyName, and it asks for a topology"
    stated = mapping(draft.tracker.get(kinds.KUEUE_TOPOLOGY, str(topology)) or {}, "spec")
    levels = [level.get("nodeLabel") for level in entries(stated, "levels")]
    wanted = filter(None, (draft.mark_of(pod, key) for key in _LEVELS))
    return next((f"has no level {level}" for level in wanted if levels and level not in levels), None)


def _taint(raw: Raw) -> Taint:
    return Taint.parse({key: raw.get(key) or None for key in ("key", "value", "effect")})


def _barring(tolerations: list[Raw], taints: list[Taint]) -> list[Taint]:
    own = NodeSet.parse({"tolerations": tolerations})
    return [taint for taint in taints if untolerated(own, Node(name="any", taints=(taint,)), HARD)]


def _choices(draft: Draft, pod_set: _KueuePodSet, offers: list[tuple[list[str], _Specs]]) -> list[Raw]:
    """Its roles get the tolerations of all flavors, so each flavor shuns the taints that others allow."""
    added = [[entries(spec, "tolerations") for spec in specs.values()] for _, specs in offers]
    every = [one for lists in added for own in lists for one in own]
    sure = [one for lists in added for one in lists[0] if all(one in own for own in lists)]
    taints = [] if all(one in sure for one in every) else _taints(draft.tracker.cluster, every)

    def shunned(spec: Raw) -> list[Raw]:
        found: dict[Taint, None] = {}
        for need in pod_set.needs if taints else ():
            own = need.fields["tolerations"]
            anyway = _barring(own + every, taints)
            barring = _barring(own + sure + entries(spec, "tolerations"), taints)
            found |= dict.fromkeys(taint for taint in barring if taint not in anyway)
        return [taint.model_dump(mode="json") for taint in found]

    roles, choices = [part.name for part in pod_set.parts], list[Raw]()
    for resources, specs in offers:
        one_of = [
            {"name": name, "nodeSelector": texts(spec, "nodeLabels"), "withoutTaints": shunned(spec)}
            for name, spec in specs.items()
        ]
        choices.append({"roles": roles, "resources": resources, "oneOf": one_of})
    for need in pod_set.needs:
        own = need.fields["tolerations"]
        need.fields["tolerations"] = own + [one for one in every if one not in own]
    return choices


def _taints(cluster: ClusterIndex, tolerations: list[Raw]) -> list[Taint]:
    """Those of the nodes. Where other files list the nodes, those that the tolerations spell."""
    found = dict.fromkeys(taint for host in cluster.hosts.values() for taint in host.taints)
    for one in () if cluster.owns_hardware() else tolerations:
        with suppress(InputError):
            found[_taint(one)] = None
    return list(found)
