"""Volcano's task topology: tasks that would rather share a node, or rather not.

The annotations `volcano.sh/task-topology-*`, and a Job's `topologyPolicy`, are preferences between roles for
sharing a node or not.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, listed
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect
from closeknit.models import NODE
from closeknit.models.errors import quoted

_PREFIX = "volcano.sh/task-topology-"


def _relate(draft: Draft, tasks: list[str], attract: bool, asker: str) -> None:
    by_role = {role.lower(): pods for role, pods in draft.by_role().items()}
    for task in tasks:
        if task.lower() not in by_role and task not in draft.sizes:
            draft.warn(f"{asker} names no task {quoted(task)}")
    names = dict.fromkeys(task.lower() for task in tasks)
    sets = [by_role[name] for name in names if name in by_role]
    if attract:
        draft.together([pod for pods in sets for pod in pods], NODE, False, asker)
    elif len(sets) > 1 or len(sets) == len(names) == 1:
        draft.apart(sets, NODE, False, asker)


def of_policy(draft: Draft, policy: Raw) -> None:
    """A Job's `topologyPolicy`, as Volcano's website writes it."""
    mode = policy.get("mode")
    if policy and mode not in ("affinity", "anti-affinity"):
        raise ValueError(f"the mode of topologyPolicy is affinity or anti-affinity, not {quoted(mode)}")
    for tier in entries(policy, "tiers"):
        _relate(draft, list(map(str, listed(tier, "tasks"))), mode == "affinity", "topologyPolicy")


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _describe(draft: Draft) -> None:
    for key in ("affinity", "anti-affinity"):
        for group in draft.marks.get(_PREFIX + key, "").split(";"):
            if tasks := _names(group):
                _relate(draft, tasks, key == "affinity", _PREFIX + key)
    if order := _names(draft.marks.get(_PREFIX + "task-order", "")):
        draft.pods.sort(key=lambda pod: order.index(pod.role) if pod.role in order else len(order))


DIALECT = Dialect((_PREFIX,), describe=_describe)
