"""How many of a gang's pods must start together, and of which roles."""

from collections import Counter
from collections.abc import Iterable

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.roles import RoleDraft
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.models.limits import MAX_REPLICAS


class Minimums:
    def __init__(self, draft: Draft) -> None:
        done = Counter(pod.role for pod in draft.done) + draft.deleted
        by_role: dict[str, int] = dict(draft.role_minimums)
        total = draft.minimum if draft.minimum is not None else 1 if draft.is_loose else None
        if total is None:
            there = Counter(str(pod.role) for pod in (*draft.pods, *draft.done))
            by_role = dict(there) | draft.sizes | by_role
        elif draft.comes_in_turns:
            total = min(total, sum(draft.sizes.values()))
            by_role = {role: min(count, draft.sizes.get(role, 0)) for role, count in by_role.items()}
        self.by_role = {role: max(0, count - done[role]) for role, count in by_role.items()}
        self.total = max(1, (total or 0) - done.total(), sum(self.by_role.values()))
        if self.total > MAX_REPLICAS:
            raise ValueError(f"it needs {self.total:,} pods, and the limit is {MAX_REPLICAS:,}")

    def missing(self, pods: Iterable[PodInfo]) -> int:
        there = Counter(str(pod.role) for pod in pods)
        of_roles = sum(max(0, count - there[role]) for role, count in self.by_role.items())
        return max(of_roles, self.total - there.total())

    def share_out(self, parts: list[RoleDraft]) -> None:
        """The pods that run count first, so that a gang that has its minimum is not taken for broken."""

        def fill(own: list[RoleDraft], wanted: int) -> None:
            for only_bound in (True, False):
                for part in own:
                    size = part.slices[0]["size"] if part.slices else 1
                    most = sum(bool(pod.node) for pod in part.pods) if only_bound else len(part.pods)
                    short = wanted - sum(one.minimum for one in own)
                    if short > 0:
                        runs = min(most // size, -(-(part.minimum + short) // size))
                        part.minimum = max(part.minimum, runs * size)

        for role, count in self.by_role.items():
            fill([part for part in parts if part.pods[0].role == role], count)
        fill(parts, self.total)
        if missing := self.missing(pod for part in parts for pod in part.pods):
            lacking = (p for p in parts if self.by_role.get(str(p.pods[0].role), 0) > len(p.pods))
            part = next(lacking, parts[-1])
            part.missing, part.minimum = missing, len(part.pods) + missing
            part.slices = [one for one in part.slices if part.minimum % one["size"] == 0]
