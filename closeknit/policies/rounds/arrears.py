"""Turns by arrears: whoever is furthest behind a share goes first, on whichever GPU type that share is.

An account's *arrears* are the time that its shares have promised, under every allocation so far, less the
time that it has had. They outlast a solve, so a share is kept however often the policy is asked, and a wide
job that found no room rises until it goes before the narrow ones that were in its way.

Not every allocation can be given: it counts GPUs, and two jobs of three never run together on four. Arrears
are therefore measured in the account's share, so that jobs in each other's way fall short by about the same
part of theirs. Those beyond a few rounds are written off, or a newcomer would wait behind them for ever.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from closeknit.policies.jobs import ActiveJob, GpuPool, Row
from closeknit.policies.policy import Policy
from closeknit.policies.rounds.history import SLIVER, Account, UsageHistory

_MOST_BEHIND = 6
"""Rounds."""


class _Turns:
    """Those that a round has so far."""

    def __init__(self, pool: GpuPool, jobs: Mapping[str, ActiveJob]) -> None:
        self.room, self._jobs = Counter(pool.gpus), jobs
        self.by_job: dict[str, Account] = {}

    def offer(self, accounts: Iterable[Account]) -> None:
        for account in accounts:
            if self.by_job.keys().isdisjoint(account.row) and self._has_room(account):
                self._seat(account)

    def upgrade(self, account: Account) -> Account | None:
        """Move a row to this account if it has a turn on a slower type. Gives the one that it has left."""
        job, old = self._jobs[account.row[0]], self.by_job.get(account.row[0])
        if old is None or old.row != account.row or not self._has_room(account):
            return None
        if job.rates[account.gpu_type] <= job.rates[old.gpu_type]:
            return None
        self.room[old.gpu_type] += job.gpus
        self._seat(account)
        return old

    def _has_room(self, account: Account) -> bool:
        return self._jobs[account.row[0]].gpus <= self.room[account.gpu_type]

    def _seat(self, account: Account) -> None:
        self.by_job[account.row[0]] = self.by_job[account.row[-1]] = account
        self.room[account.gpu_type] -= self._jobs[account.row[0]].gpus


class ArrearsOrder:
    """It holds until a solve, or until a job leaves."""

    def __init__(
        self,
        policy: Policy,
        pool: GpuPool,
        round: float,
        history: UsageHistory,
        accounts: Mapping[tuple[Row, str], Account],
        open_account: Callable[[Row, str], Account],
    ) -> None:
        self._policy, self._pool, self._round, self._history = policy, pool, round, history
        self._accounts, self._open, self._jobs = accounts, open_account, history.jobs
        self._shared = [
            account
            for account in accounts.values()
            if account.share > SLIVER
            and all(pool.suits(self._jobs[name], account.gpu_type) for name in account.row)
        ]

    def pick(self, types: Sequence[str], now: float) -> list[Account]:
        """Those who are due, and then, if the policy has idle GPUs filled, whoever else fits."""
        line, turns = self._line(now), _Turns(self._pool, self._jobs)
        due = [account for account in line if self.is_due(account, now)]
        turns.offer(due)
        self._upgrade(turns, line if self._policy.fills else due, now)
        turns.offer(due)
        if self._policy.fills and turns.room.total():
            turns.offer(line)
            self._upgrade(turns, line, now)
            self._fill(turns, types)
        return list(dict.fromkeys(turns.by_job.values()))

    def is_due(self, account: Account, now: float) -> bool:
        """Without a turn, it would be behind at the end of the round."""
        if account.share <= SLIVER:
            return False
        return account.share > 1 - SLIVER or self._arrears(account, now + self._round) > SLIVER * self._round

    def _arrears(self, account: Account, at: float) -> float:
        promised = account.share * (at - self._history.last_solve)
        return account.deficit + promised - (account.received - self._round / 2)

    def _line(self, now: float) -> list[Account]:
        """By how long each has been overdue, which is since a turn would bring it nearer to its share."""
        round, overdue = self._round, {}
        arrears = [self._arrears(account, now) for account in self._shared]
        kept = _MOST_BEHIND * round / max([_MOST_BEHIND * round, *arrears])
        for account, behind in zip(self._shared, arrears, strict=True):
            grace = (0.5 - account.share) * round
            # Nor does anybody pay later for having had GPUs that were spare.
            booked = grace + (behind - grace) * kept if behind > grace else max(behind, -round)
            account.deficit += booked - behind
            overdue[account] = (booked - grace) / account.share
        return sorted(overdue, key=overdue.__getitem__, reverse=True)

    def _upgrade(self, turns: _Turns, accounts: Sequence[Account], now: float) -> None:
        """What must stay idle, or go to a job that is not due, should be the slower GPUs."""
        for account in accounts if turns.room.total() and not self._policy.blind else ():
            if (left := turns.upgrade(account)) and not self.is_due(account, now):
                # It still counts as the turn that was due.
                left.deficit -= self._round
                account.deficit += self._round

    def _fill(self, turns: _Turns, types: Sequence[str]) -> None:
        """With the jobs that have run least since the last solve."""
        pool, start, most = self._pool, self._round / 2, max(turns.room.values())

        def had(job: ActiveJob) -> float:
            return sum(one.received - start for at in types if (one := self._accounts.get(((job.name,), at))))

        idle = (job for job in self._jobs.values() if job.name not in turns.by_job and job.gpus <= most)
        for job in sorted(idle, key=had):
            if choices := [at for at in types if job.gpus <= turns.room[at] and pool.suits(job, at)]:
                gpu_type = choices[0] if self._policy.blind else max(choices, key=job.rates.__getitem__)
                turns.offer([self._open((job.name,), gpu_type)])
