"""The round mechanism, which turns a policy's shares of time into who runs now. It has no clock and no I/O.

Each round: `admit` and `remove` jobs, `plan`, run the turns, and `charge` each for the time that it took.
"""

from dataclasses import replace
from random import Random

from closeknit.defaults import ROUND, SOLVE_EVERY
from closeknit.policies.jobs import ActiveJob, GpuPool, Row
from closeknit.policies.model import Model
from closeknit.policies.policy import Policy
from closeknit.policies.rounds.history import Account, UsageHistory
from closeknit.policies.rounds.priority_order import PriorityOrder

_SLIVER = 1e-6


class TimeSharing:
    def __init__(
        self,
        policy: Policy,
        pool: GpuPool,
        round: float = ROUND,
        solve_every: float = SOLVE_EVERY,
        seed: int = 0,
        history: UsageHistory | None = None,
    ) -> None:
        """With the `history` of an earlier one, it goes on exactly as that would have."""
        self.policy, self.pool, self.round, self.solve_every = policy, pool, round, solve_every
        self.history = history = history or UsageHistory()
        self.notes: list[str] = []
        """The policy's, from the last solve."""
        self._draws = Random(seed), Random(seed + 5)
        for generator, state in zip(self._draws, history.draws, strict=False):
            generator.setstate((Random.VERSION, state, None))
        self._accounts = {(account.row, account.gpu_type): account for account in history.accounts}
        self._order: PriorityOrder | None = None

    def saved(self) -> UsageHistory:
        """The history so far. It shares its jobs and accounts with this, so store it at once."""
        draws = [generator.getstate()[1] for generator in self._draws]
        return replace(self.history, accounts=list(self._accounts.values()), draws=draws)

    def admit(self, job: ActiveJob) -> None:
        """Add a job, which waits if it can run nowhere. Its `steps_left` may be lowered in place."""
        self.history.jobs[job.name] = job
        self.history.newcomers.append(job.name)
        self.history.changed = True
        if self._order:
            self._order.admit(job.name)

    def remove(self, name: str) -> None:
        del self.history.jobs[name]
        if name in self.history.newcomers:
            self.history.newcomers.remove(name)
        for key in [key for key in self._accounts if name in key[0]]:
            del self._accounts[key]
        self.history.changed = True
        if self._order:
            self._order.remove(name)

    def reconsider(self, pool: GpuPool | None = None) -> None:
        """Say that the pool or a job's rates have changed, so that the policy is asked again."""
        self.pool = pool or self.pool
        self.history.changed, self._order = True, None

    def plan(self, now: float, patient: bool = False) -> list[Account]:
        """Who runs in the next round, and on which type.

        The policy is asked every `solve_every`, and a steady one only after a change. If its old shares would
        run nobody it is asked at once, unless `patient`.
        """
        history = self.history
        is_stale = history.changed or (not self.policy.steady and bool(history.jobs))
        if is_stale and (not history.last_solve or now - history.last_solve >= self.solve_every):
            self.solve(now)
        types = [gpu_type for gpu_type, count in self.pool.gpus.items() if count]
        if self.policy.blind:  # or the first type would always go to the same jobs
            self._draws[1].shuffle(types)
        turns = self._priority_order().pick(types)
        if not turns and history.changed and not patient:
            self.solve(now)
            turns = self._priority_order().pick(types)
        history.rounds += 1
        return turns

    def charge(self, row: Row, gpu_type: str, seconds: float) -> None:
        """Book time that a row has had, unless one of its jobs has left."""
        if all(name in self.history.jobs for name in row):
            self.account(row, gpu_type).received += seconds

    def shares(self) -> dict[tuple[Row, str], float]:
        """The allocation in force."""
        return {key: account.share for key, account in self._accounts.items() if account.share > _SLIVER}

    def solve(self, now: float) -> None:
        history, start = self.history, self.round / 2
        jobs = [job for job in history.jobs.values() if self.pool.obstacle(job) is None]
        model = Model(self.pool, jobs, self.policy.view, now, self._draws[0], history.memory, in_rounds=True)
        shares = self.policy.decide(model)
        for account in self._accounts.values():
            account.deficit += account.share * (now - history.last_solve) - (account.received - start)
            account.share, account.received = 0, start
        history.newcomers, history.last_solve, history.changed = [], now, False
        for (row, column), share in shares.items():
            self.account(tuple(jobs[job].name for job in row), model.types[column]).share = share
        history.solves += 1
        self.notes, self._order = model.notes, None

    def account(self, row: Row, gpu_type: str) -> Account:
        """It is the same object for as long as the row's jobs are there."""
        account = self._accounts.get((row, gpu_type))
        if account is None:
            account = self._accounts[row, gpu_type] = Account(row, gpu_type, received=self.round / 2)
            # A pair begins with no time received, so its first solve finds it half a round behind.
            if len(row) == 2 and row[1] in self.history.newcomers:
                account.received = 0
            elif len(row) == 2:
                account.deficit = self.round / 2
        return account

    def _priority_order(self) -> PriorityOrder:
        if self._order is None:
            self._order = PriorityOrder(
                self.policy, self.pool, self.round, self.history, self._accounts, self.account
            )
        return self._order
