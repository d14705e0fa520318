"""The round mechanism, which turns a policy's shares of time into who runs now. It has no clock and no I/O.

Each round: `admit` and `remove` jobs, `plan`, run the turns, and `charge` each for the time that it took.
"""

from dataclasses import replace
from random import Random

from closeknit.defaults import ROUND
from closeknit.policies.jobs import ActiveJob, GpuPool, Row
from closeknit.policies.model import Model
from closeknit.policies.policy import Policy
from closeknit.policies.rounds.arrears import ArrearsOrder
from closeknit.policies.rounds.history import SLIVER, Account, UsageHistory
from closeknit.policies.rounds.priority_order import PriorityOrder


class TimeSharing:
    def __init__(
        self,
        policy: Policy,
        pool: GpuPool,
        round: float = ROUND,
        solve_every: float | None = None,
        seed: int = 0,
        history: UsageHistory | None = None,
        compatible: bool = False,
    ) -> None:
        """With the `history` of an earlier one, it goes on exactly as that would have.

        If `compatible`, a built-in policy has Gavel's order of turns even where that misses the shares.
        """
        self.policy, self.pool, self.round, self._compatible = policy, pool, round, compatible
        self.solve_every = policy.solve_every if solve_every is None else solve_every
        self.history = history = history or UsageHistory()
        self.notes: list[str] = []
        """The policy's, from the last solve."""
        self._draws = Random(seed), Random(seed + 5)
        for generator, state in zip(self._draws, history.draws, strict=False):
            generator.setstate((Random.VERSION, state, None))
        self._accounts = {(account.row, account.gpu_type): account for account in history.accounts}
        self._order: ArrearsOrder | PriorityOrder | None = None

    def saved(self) -> UsageHistory:
        """The history so far. It shares its jobs and accounts with this, so store it at once."""
        draws = [generator.getstate()[1] for generator in self._draws]
        return replace(self.history, accounts=list(self._accounts.values()), draws=draws)

    def admit(self, job: ActiveJob) -> None:
        """Add a job, which waits if it can run nowhere. Its `steps_left` may be lowered in place."""
        self.history.jobs[job.name] = job
        self.history.newcomers.append(job.name)
        self.history.changed = True
        if isinstance(self._order, PriorityOrder):
            self._order.admit(job.name)

    def remove(self, name: str) -> None:
        del self.history.jobs[name]
        if name in self.history.newcomers:
            self.history.newcomers.remove(name)
        for key in [key for key in self._accounts if name in key[0]]:
            del self._accounts[key]
        self.history.changed = True
        if isinstance(self._order, PriorityOrder):
            self._order.remove(name)
        else:
            self._order = None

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
        if is_stale and self._may_solve(now):
            self.solve(now)
        types = [gpu_type for gpu_type, count in self.pool.gpus.items() if count]
        if self.policy.blind:  # or the first type would always go to the same jobs
            self._draws[1].shuffle(types)
        turns = self._ordered().pick(types, now)
        if not turns and history.changed and not patient:
            self.solve(now)
            turns = self._ordered().pick(types, now)
        history.rounds += 1
        return turns

    def may_start(self, name: str, gpu_type: str, now: float) -> bool:
        """Whether a job that has no turn may have GPUs of this type, should they stand idle."""
        if self.policy.fills:
            return True
        account = self._accounts.get(((name,), gpu_type))
        return account is not None and self._ordered().is_due(account, now)

    def charge(self, row: Row, gpu_type: str, seconds: float) -> None:
        """Book time that a row has had, unless one of its jobs has left."""
        if all(name in self.history.jobs for name in row):
            self.account(row, gpu_type).received += seconds

    def shares(self) -> dict[tuple[Row, str], float]:
        """The allocation in force."""
        return {key: account.share for key, account in self._accounts.items() if account.share > SLIVER}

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
            # In Gavel a pair begins with no time received, so its first solve finds it half a round behind.
            if len(row) == 2 and self.policy.built_in:
                if row[1] in self.history.newcomers:
                    account.received = 0
                else:
                    account.deficit = self.round / 2
        return account

    def _may_solve(self, now: float) -> bool:
        history = self.history
        if self.policy.built_in:
            return not history.last_solve or now - history.last_solve >= self.solve_every
        # A round ends with its last whole step, and one that is a little short must not count as none.
        return not history.solves or now - history.last_solve >= self.solve_every - self.round / 2

    def _ordered(self) -> ArrearsOrder | PriorityOrder:
        if self._order is None or self.history.changed:
            kind = PriorityOrder if self._follows_gavel() else ArrearsOrder
            if not isinstance(self._order, kind):
                self._order = kind(
                    self.policy, self.pool, self.round, self.history, self._accounts, self.account
                )
        return self._order

    def _follows_gavel(self) -> bool:
        """Gavel's order serves its own policies, as long as any job fits where another would.

        Its queues give whole GPUs to whole jobs, which always fit.
        """
        if not self.policy.built_in:
            return False
        sizes = (job.gpus for job in self.history.jobs.values())
        return self._compatible or not self.policy.fills or len(set(sizes)) < 2
