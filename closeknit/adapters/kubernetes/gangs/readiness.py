"""Why a gang, or some of its pods, cannot start yet."""

import orjson

from closeknit.adapters.kubernetes.drafts.draft import Colocation, Draft, Separation
from closeknit.adapters.kubernetes.drafts.minimums import Minimums
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import entries, mapping
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.vocabulary.findings import findings
from closeknit.adapters.kubernetes.pods.fitting import could_run
from closeknit.adapters.kubernetes.pods.needs import PodNeeds, stages_of
from closeknit.adapters.kubernetes.workloads.dialects import kueue


def hold_for_stages(draft: Draft) -> None:
    """Admission may add tolerations to a pod that is yet to be made: its resources', or a flavor's."""
    tracker = draft.tracker
    for need, _ in stages_of(draft) if draft.stages and draft.is_new else ():
        added = [{"key": name, "operator": "Exists"} for name in need.requests.amounts]
        for flavor in tracker.store.all(kinds.FLAVOR).values():
            added += entries(mapping(flavor, "spec"), "tolerations")
        role = need.role([]) | {"tolerations": need.fields["tolerations"] + added}
        if not tracker.ask(could_run, tracker.cluster, orjson.dumps(role), need.requests):
            draft.wait(f"no node suits a pod of its stage {need.pod.role}, even when it is empty", "nodes")


def leave_out_the_unready(draft: Draft, needs: dict[PodInfo, PodNeeds], minimums: Minimums) -> None:
    """If the others make its minimum. Otherwise the gang waits."""
    unready = {pod: need for pod, need in needs.items() if need.unready and not pod.node}
    if any(need.unready for pod, need in needs.items() if pod.node):
        draft.fields.pop("movable", None)
    if missing := minimums.missing(draft.pods):
        there = len(draft.pods)
        draft.wait(f"only {there} of the {there + missing} pods that it needs exist", "awaited")
    if draft.size_unknown and draft.minimum is None:
        draft.wait(draft.size_unknown, "unseen")
    if not unready:
        return
    ready = [pod for pod in draft.pods if pod not in unready]
    if minimums.missing(ready):
        first = next(iter(unready.values()))
        draft.wait(str(first.unready), first.obstacle)
        return
    draft.pods, rules, draft.rules = ready, draft.rules, []
    for rule in rules:
        if isinstance(rule, Colocation | Separation):
            sets = [own for pods in rule.sets if (own := [pod for pod in pods if pod not in unready])]
            if sets and not (isinstance(rule, Separation) and len(sets) == 1 < len(rule.sets)):
                draft.rules.append(rule._replace(sets=list(sets)))
        elif own := [pod for pod in rule.pods if pod not in unready]:
            draft.rules.append(rule._replace(pods=own))


def hold_for_unknowns(draft: Draft) -> None:
    """A gang waits for whatever it states about its placement that closeknit does not understand.

    Call it last: it looks at the pods to be placed, and at every object that was read for them.
    """
    to_place = [pod for pod in draft.pods if not pod.node or draft.fields.get("movable")]
    if not to_place:
        return
    has_started = any(pod.node or kueue.is_admitted(pod) for pod in draft.pods)
    unlike = {(id(pod.spec), *pod.labels, *pod.annotations): pod for pod in reversed(to_place)}
    pods = [(kinds.POD, pod.name, pod.raw) for pod in unlike.values()]
    for kind, name, raw in (*draft.tracker.objects(), *pods):
        for finding in findings(kind, raw):
            if finding.is_certain or not has_started:
                draft.wait(f"{kind.name} {name}: {finding}")
                return
