"""Queue limits and quotas, which bind a baseline as they bind the solver."""

from collections import Counter
from collections.abc import Iterator, Sequence

from closeknit.check.cluster import Cluster
from closeknit.check.queues import by_model, queue_tree
from closeknit.models import Gang, Pod, Queue
from closeknit.models.units import thousandths

_Cap = tuple[str, str, str | None, float]
"""A queue, which of its caps, a model if it is by model, and the most GPUs."""


class Limits:
    def __init__(self, queues: Sequence[Queue], cluster: Cluster) -> None:
        self._queues, self._sites = queue_tree(queues, ()), cluster.sites
        self._held: Counter[_Cap] = Counter()

    def admit(self, gang: Gang, pods: Sequence[Pod]) -> bool:
        asked = dict(self._counted(gang, pods))
        if any(self._held[cap] + gpus > thousandths(cap[-1]) for cap, gpus in asked.items()):
            return False
        self._held.update(asked)
        return True

    def release(self, gang: Gang, pods: Sequence[Pod]) -> None:
        self._held.subtract(dict(self._counted(gang, pods)))

    def _counted(self, gang: Gang, pods: Sequence[Pod]) -> Iterator[tuple[_Cap, int]]:
        if gang.queue not in self._queues:
            return
        models = by_model(gang, pods, self._sites)
        for name in self._queues[gang.queue].line:
            queue = self._queues[name].queue
            quota = None if gang.preemptible or queue.borrowing == "any" else queue.quota
            for kind, most in ("limit", queue.limit), ("quota", quota):
                if isinstance(most, int | float):
                    yield (name, kind, None, most), models.total()
                for model, gpus in models.items() if isinstance(most, dict) else ():
                    if isinstance(most, dict) and (model in most or kind == "quota"):
                        yield (name, kind, model, most.get(model or "", 0)), gpus
