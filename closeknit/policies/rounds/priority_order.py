"""Gavel's order, in which rows get GPUs type by type. It holds until a solve.

It counts time only since the last solve, and gives a row its turn on the first type that has room. So it
misses the shares of a policy that is asked often, and of jobs that differ in size. `arrears` keeps those.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping

from closeknit.policies.jobs import ActiveJob, GpuPool, Row
from closeknit.policies.model import View
from closeknit.policies.policy import Policy
from closeknit.policies.rounds.history import SLIVER, Account, UsageHistory


def _behind(account: Account) -> float:
    return account.share / account.received


class PriorityOrder:
    def __init__(
        self,
        policy: Policy,
        pool: GpuPool,
        round: float,
        history: UsageHistory,
        accounts: Mapping[tuple[Row, str], Account],
        open_account: Callable[[Row, str], Account],
    ) -> None:
        self._pool, self._jobs, self._accounts, self._open = pool, history.jobs, accounts, open_account
        self._fills, self._packs = policy.fills, policy.view is View.PACKED
        self._pair_deficit, self._newcomers = round / 2, set(history.newcomers)
        self._ages = {name: position for position, name in enumerate(history.jobs)}
        self._spare: dict[str, list[Account]] = {}
        self._owed: dict[str, list[Account]] = {gpu_type: [] for gpu_type in pool.gpus}
        jobs, suits = history.jobs, pool.suits
        # In the order that breaks ties, which no round changes.
        due = [one for one in accounts.values() if one.share]
        for account in sorted(due, key=lambda one: (-one.deficit, -one.share, self._rank(one.row))):
            row, gpu_type = account.row, account.gpu_type
            if suits(jobs[row[0]], gpu_type) and (len(row) == 1 or suits(jobs[row[1]], gpu_type)):
                self._owed[gpu_type].append(account)

    def admit(self, name: str) -> None:
        self._ages[name] = next(reversed(self._ages.values()), -1) + 1
        self._newcomers.add(name)
        self._spare.clear()

    def remove(self, name: str) -> None:
        del self._ages[name]
        for lines in (self._owed, self._spare):
            lines.update({at: [one for one in line if name not in one.row] for at, line in lines.items()})

    def pick(self, types: Iterable[str], now: float) -> list[Account]:
        """Type by type, those furthest behind their share, and then whoever else fits."""
        turns: list[Account] = []
        taken: set[str] = set()
        for gpu_type in types:
            if len(taken) == len(self._jobs):
                break
            owed = [one for one in self._owed[gpu_type] if one.row[0] not in taken]
            owed.sort(key=_behind, reverse=True)
            room = self._take(owed, self._pool.gpus[gpu_type], taken, turns)
            if room and self._fills and len(taken) < len(self._jobs):
                spare = self._spare.get(gpu_type) or self._spare.setdefault(gpu_type, self._singles(gpu_type))
                self._take(self._with_pairs(spare, room, taken) if self._packs else spare, room, taken, turns)
        return turns

    def is_due(self, account: Account, now: float) -> bool:
        """A share is no limit here."""
        return account.share > SLIVER

    def _take(self, accounts: Iterable[Account], room: int, taken: set[str], turns: list[Account]) -> int:
        jobs = self._jobs
        for account in accounts:
            row = account.row
            if row[0] not in taken and row[-1] not in taken and (gpus := jobs[row[0]].gpus) <= room:
                turns.append(account)
                taken.update(row)
                room -= gpus
                if not room:
                    break
        return room

    def _rank(self, row: Row) -> tuple[int, int]:
        """A job's own row, then its pairs with older jobs."""
        return self._ages[row[-1]], self._ages[row[0]] if len(row) == 2 else -1

    def _singles(self, gpu_type: str) -> list[Account]:
        """By deficit. Those with a share are here too: one that has not fitted by now will not."""
        jobs = (job for job in self._jobs.values() if self._pool.suits(job, gpu_type))
        return sorted((self._open((job.name,), gpu_type) for job in jobs), key=lambda one: -one.deficit)

    def _with_pairs(self, singles: list[Account], room: int, taken: set[str]) -> Iterator[Account]:
        """Most pairs have no account, and a known deficit. Only those that are reached get one."""
        idle = [self._jobs[name] for one in singles if (name := one.row[0]) not in taken]
        idle = sorted((job for job in idle if job.gpus <= room), key=lambda job: self._ages[job.name])
        if not idle:
            return
        gpu_type, names = singles[0].gpu_type, {job.name for job in idle}
        known = [row for row, at in self._accounts if at == gpu_type and names.issuperset(row)]
        lines = (
            sorted((-self._accounts[row, gpu_type].deficit, self._rank(row), row) for row in known),
            self._unopened(idle, gpu_type, taken, new=False),
            self._unopened(idle, gpu_type, taken, new=True),
        )
        for _, _, row in heapq.merge(*lines):
            if taken.isdisjoint(row):
                yield self._open(row, gpu_type)

    def _unopened(
        self, idle: list[ActiveJob], gpu_type: str, taken: set[str], new: bool
    ) -> Iterator[tuple[float, tuple[int, int], Row]]:
        for position, second in enumerate(idle):
            if (second.name in self._newcomers) != new:
                continue
            for first in idle[:position]:
                if second.name in taken:
                    break
                row = first.name, second.name
                if (row, gpu_type) not in self._accounts and self._pool.together(first, second, gpu_type):
                    yield 0 if new else -self._pair_deficit, self._rank(row), row
