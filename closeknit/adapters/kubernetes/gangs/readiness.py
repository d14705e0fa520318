"""What each of a gang's pods needs in order to start, and which of them cannot start yet."""

import orjson

from closeknit.adapters.kubernetes.drafts.draft import Colocation, Draft, Separation
from closeknit.adapters.kubernetes.drafts.minimums import Minimums
from closeknit.adapters.kubernetes.gangs.shared_volumes import share_claims
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.objects.fields import entries, mapping
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.fitting import could_run
from closeknit.adapters.kubernetes.pods.needs import PodNeeds, stages_of
from closeknit.adapters.kubernetes.workloads import dialects
from closeknit.models import NODE

_CHANNELS = "compute-domain-default-channel"


def demands_of(draft: Draft, is_open: bool, adrift: set[PodInfo]) -> dict[PodInfo, PodNeeds]:
    demands, answered = (
        {pod: PodNeeds(draft.inquiry, pod, draft.floors.get(pod)) for pod in draft.pods},
        dict[str, PodInfo](),
    )
    for pod, demand in demands.items():
        demand.select_nodes(draft)
        if is_open or (demand.devices.claims and not demand.devices.held and not draft.inquiry.live):
            demand.open_up(draft, answered, pod in adrift)
        if stated := draft.role_fields.get(pod):
            dialects.refine(demand.fields, stated)
    if not is_open:
        return demands
    share_claims(draft, demands)
    sharing: dict[str, list[PodInfo]] = {}
    for pod, demand in demands.items():
        for claim in demand.devices.claims:
            if not claim.allocation:
                sharing.setdefault(claim.name, []).append(pod)
    for claim_name, users in sharing.items():
        if len(users) > 1 and claim_name in answered:
            draft.together(users, NODE, True, f"the shared claim {claim_name}")
    linked = [pod for pod, one in demands.items() if _CHANNELS in str(one.fields.get("deviceRequests", ""))]
    if len(linked) > 1:
        draft.together(
            linked, draft.inquiry.ask(draft.inquiry.cluster.nvlink_level), False, "its ComputeDomain"
        )
    if not draft.inquiry.ask(draft.inquiry.cluster.counting)[2]:  # these nodes have no resource for a port
        taken = (one for demand in demands.values() for one in demand.requests.resources.items())
        for port in sorted({name for name, amount in taken if name.startswith(EXCLUSIVE) and amount == 1}):
            draft.apart(
                [[pod for pod, one in demands.items() if port in one.requests.resources]], NODE, True, port
            )
    return demands


def hold_for_stages(draft: Draft) -> None:
    """Admission may add tolerations to a pod that is yet to be made: its resources', or a flavor's."""
    inquiry = draft.inquiry
    for demand, _ in stages_of(draft) if draft.stages and draft.is_new else ():
        added = [{"key": name, "operator": "Exists"} for name in demand.requests.amounts]
        for flavor in inquiry.store.all(kinds.FLAVOR).values():
            added += entries(mapping(flavor, "spec"), "tolerations")
        role = demand.role([]) | {"tolerations": demand.fields["tolerations"] + added}
        if not inquiry.ask(could_run, inquiry.cluster, orjson.dumps(role), demand.requests):
            draft.wait(f"no node suits a pod of its stage {demand.pod.role}, even when it is empty")


def leave_out_the_unready(draft: Draft, demands: dict[PodInfo, PodNeeds], minimums: Minimums) -> None:
    """If the others make its minimum. Otherwise the gang waits."""
    unready = {pod: demand.unready for pod, demand in demands.items() if demand.unready and not pod.node}
    if any(demand.unready for pod, demand in demands.items() if pod.node):
        draft.fields.pop("movable", None)
    if missing := minimums.missing(draft.pods):
        there = len(draft.pods)
        draft.wait(f"only {there} of the {there + missing} pods that it needs exist")
    if draft.size_unknown and draft.minimum is None:
        draft.wait(draft.size_unknown)
    if not unready:
        return
    ready = [pod for pod in draft.pods if pod not in unready]
    if minimums.missing(ready):
        draft.wait(next(iter(unready.values())))
        return
    draft.pods, rules, draft.rules = ready, draft.rules, []
    for rule in rules:
        if isinstance(rule, Colocation | Separation):
            sets = [own for pods in rule.sets if (own := [pod for pod in pods if pod not in unready])]
            if sets and not (isinstance(rule, Separation) and len(sets) == 1 < len(rule.sets)):
                draft.rules.append(rule._replace(sets=list(sets)))
        elif own := [pod for pod in rule.pods if pod not in unready]:
            draft.rules.append(rule._replace(pods=own))
