"""What `bind` does with its flags. It is imported only when the command runs."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict, dataclass
from functools import partial

from pydantic.alias_generators import to_camel

from closeknit.adapters.writers.documents import write_plan
from closeknit.adapters.writers.serial import serialise
from closeknit.binder.actuate.direct.actuator import DirectBinding
from closeknit.binder.context import LeaderContext
from closeknit.binder.control_loop import ControlLoop
from closeknit.binder.controller import Binder
from closeknit.binder.gate_mode import GateMode
from closeknit.binder.metrics import Metrics
from closeknit.binder.policy import RoundPolicy
from closeknit.binder.read_only import at_this_moment, follow
from closeknit.binder.settings import BinderSettings
from closeknit.binder.shadow.once import compare_all
from closeknit.binder.shadow.record import ShadowReport
from closeknit.binder.shadow.store import IN_THE_CLUSTER, store_at
from closeknit.binder.shadow.watcher import ShadowWatcher
from closeknit.cli import streams
from closeknit.cli.flags import TableOrJson, dashed, refusal
from closeknit.kube.client.connection import Api
from closeknit.kube.health import serving

_MakePolicy = Callable[[LeaderContext], RoundPolicy] | None


def time_sharing(policy: str | None, prices: str | None, spans: dict[str, float]) -> _MakePolicy:
    if policy is None:
        if stated := [*spans, *["prices"] * (prices is not None)]:
            raise refusal("goes with --policy", dashed(stated[0]))
        return None

    from closeknit.binder.timeshare.policy import TimeSharingPolicy
    from closeknit.binder.timeshare.settings import sharing_of

    return partial(TimeSharingPolicy, sharing_of(policy, prices, **spans))


@dataclass(frozen=True)
class BinderPort:
    host: str
    port: int | None
    has_map: bool

    def serving(
        self, metrics: Metrics, is_dry: bool, shadow: Callable[[], ShadowReport] | None = None
    ) -> AbstractContextManager[None]:
        if not self.port:
            return nullcontext()
        if not self.has_map:
            return serving(metrics, self.host, self.port)

        from closeknit.report.html.live import LivePages

        return serving(metrics, self.host, self.port, LivePages(metrics.board, is_dry, shadow).answer)


@dataclass(frozen=True)
class BindRun:
    connect: Callable[[], Api]
    settings: BinderSettings
    policy: _MakePolicy
    dry_run: bool
    gates: GateMode | None

    def keep_running(self, port: BinderPort) -> None:
        loop = ControlLoop()
        with port.serving(loop.metrics, self.dry_run):
            if self.dry_run:
                follow(self.connect(), self.settings, loop, None)
            elif self.gates:
                with self.gates.running(self.connect, self.settings, loop.metrics) as actuator:
                    Binder(self.connect, self.settings, loop, actuator, self.policy).run()
            else:
                Binder(self.connect, self.settings, loop, DirectBinding, self.policy).run()

    def keep_watching(self, port: BinderPort, record: str | None) -> None:
        loop, store = ControlLoop(), store_at(record, self.connect(), self.settings.namespace)
        watcher = ShadowWatcher(loop.metrics, store, time.time())
        if record and record != IN_THE_CLUSTER:  # a file that cannot be written is refused now
            store.write(watcher.record)
        with closing(watcher), port.serving(loop.metrics, True, lambda: watcher.record.report()):
            follow(self.connect(), self.settings, loop, watcher)

    def round_once(self, output: TableOrJson, everything: bool) -> None:
        from closeknit.report.terminal.plan import plan_view

        began = time.monotonic()
        if self.dry_run:
            reconciler = at_this_moment(self.connect(), self.settings)
            cluster, round = reconciler.look(now := time.time())
            round, plan = reconciler.planner.solve(round, now)
            streams.warn(*cluster.warnings, *plan.warnings)
        else:
            actuator = self.gates.actuator if self.gates else DirectBinding
            binder = Binder(self.connect, self.settings, ControlLoop(), actuator, self.policy)
            round, plan = binder.run_once()
        if output == "json":
            streams.emit(write_plan(plan, "json"))
        else:
            streams.show(plan_view(round, plan, time.monotonic() - began, everything))

    def compare_once(self, output: TableOrJson, everything: bool) -> None:
        from closeknit.report.terminal.shadow import running_view

        cluster, _ = at_this_moment(self.connect(), self.settings).look(time.time())
        streams.warn(*cluster.warnings)
        compared = compare_all(cluster)
        if output == "json":
            gangs = [{to_camel(field): value for field, value in asdict(one).items()} for one in compared]
            streams.emit(serialise({"gangs": gangs}, "json"))
        else:
            streams.show(running_view(compared, everything))
