"""A gang waits for whatever it states about its placement that closeknit does not understand."""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.vocabulary.findings import findings
from closeknit.adapters.kubernetes.workloads.dialects import kueue


def hold_for_unknowns(draft: Draft) -> None:
    """Call it last: it looks at the pods to be placed, and at every object that was read for them."""
    to_place = [pod for pod in draft.pods if not pod.node or draft.fields.get("movable")]
    if not to_place:
        return
    has_started = any(pod.node or kueue.is_admitted(pod) for pod in draft.pods)
    unlike = {(id(pod.spec), *pod.labels, *pod.annotations): pod for pod in reversed(to_place)}
    pods = [(kinds.POD, pod.name, pod.raw) for pod in unlike.values()]
    for kind, name, raw in (*draft.inquiry.objects(), *pods):
        for finding in findings(kind, raw):
            if finding.is_certain or not has_started:
                draft.wait(f"{kind.name} {name}: {finding}")
                return
