"""Whole GPUs for whole jobs: what the queue policies build."""

from collections.abc import Iterable

from closeknit.policies.model import Model, Shares

_WORTH_PACKING = 1.5


class IntegralAllocation:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.free: list[int] = [model.pool.gpus[gpu_type] for gpu_type in model.types]
        self.assigned: dict[int, int] = {}
        """The GPU type of each job, in the order of assignment."""
        self._partners: dict[int, int] = {}
        self._usable: list[list[bool]] = model.usable.tolist()
        self._by_name = sorted(range(len(model.types)), key=model.types.__getitem__)

    @classmethod
    def kept(cls, model: Model) -> "IntegralAllocation":
        """With jobs on the types that they had at the last `keep`, as far as those are still there."""
        allocation, before = cls(model), model.memory.get("seats", {})
        columns = {gpu_type: column for column, gpu_type in enumerate(model.types)}
        for position, job in enumerate(model.jobs):
            column = columns.get(before.get(job.name))
            if column is not None and allocation._fits(position, column):
                allocation.assign(position, column)
        return allocation

    def keep(self) -> Shares:
        model = self._model
        model.memory["seats"] = {model.jobs[job].name: model.types[at] for job, at in self.assigned.items()}
        return self.shares()

    def unassigned(self, order: Iterable[int]) -> list[int]:
        return [job for job in order if job not in self.assigned]

    def choices(self, job: int) -> list[int]:
        """The types with room on which it runs, by name."""
        return [column for column in self._by_name if self._fits(job, column)] if any(self.free) else []

    def _fits(self, job: int, column: int) -> bool:
        return self._usable[job][column] and self.free[column] >= self._model.jobs[job].gpus

    def assign(self, job: int, column: int) -> None:
        self.assigned[job] = column
        self.free[column] -= self._model.jobs[job].gpus

    def assign_fastest(self, job: int) -> bool:
        if choices := self.choices(job):
            self.assign(job, max(choices, key=lambda column: self._model.rates[job, column]))
        return bool(choices)

    def pack(self, order: Iterable[int]) -> None:
        """Each job joins the assigned one with which it gains most, up to the first that gains too little."""
        model = self._model
        for job in order:
            gains = {
                host: model.pool.gain(model.jobs[host], model.jobs[job], model.types[column])
                for host, column in self.assigned.items()
                if host not in self._partners
            }
            if max(gains.values(), default=0) <= _WORTH_PACKING:
                return
            self._partners[max(gains, key=gains.__getitem__)] = job

    def shares(self) -> Shares:
        rows = {job: tuple(sorted({job, self._partners.get(job, job)})) for job in self.assigned}
        return {(rows[job], column): 1.0 for job, column in self.assigned.items()}
