import logging
from functools import partial
from typing import Annotated, Literal

import typer

from closeknit import defaults
from closeknit.cli import flags
from closeknit.cli.cluster.connecting import Context, Kubeconfig, SchedulerNames, listed, refusals_as_errors
from closeknit.cli.flags import Number, Text, option, refusal, span, switch

_EVICTIONS_PER_HOUR = 100
_SHORTEST_LEASE = 2
_NAMESPACE = "Of the lease, journal and network. [default: closeknit if it exists, or kube-system]"
_MODE = "With gate, the GPU pods of steered namespaces are pinned too, and kube-scheduler binds them."
_STEER = "The namespaces whose label closeknit.io/steer is true, or all but the false. [default: labelled]"
_RECORD = "Where --shadow keeps its findings, or `configmap` for the chart's. [default: in ~/.local/state]"
_SOLVE_EVERY = f"{defaults.SOLVE_EVERY / defaults.ROUND:.1f} rounds, and 0 for your own policy"


def bind(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    scheduler_names: SchedulerNames = None,
    namespace: Annotated[Text, option("NAME", _NAMESPACE)] = None,
    levels: flags.Levels = None,
    mode: Annotated[Literal["bind", "gate", "shadow", "dry-run"], typer.Option(help=_MODE)] = "bind",
    steer: Annotated[Literal["labelled", "all"] | None, typer.Option(help=_STEER)] = None,
    gate_timeout: Annotated[
        Text, span("With no binder at work for so long, all gates are lifted.", defaults.GATE_TIMEOUT)
    ] = None,
    webhook_url: Annotated[
        Text, option("URL", "By which the API server calls the webhook. [default: at --host]")
    ] = None,
    webhook_service: Annotated[
        Text, option("NAME", "Or by this Service in --namespace.", envvar="CLOSEKNIT_WEBHOOK_SERVICE")
    ] = None,
    webhook_port: Annotated[
        Number,
        option("N", "To listen on. [default: the URL's, 10250 for a Service, or any]", min=1, max=65535),
    ] = None,
    no_watchdog: Annotated[
        bool, switch("--no-watchdog", "Start none: closeknit release --watch runs elsewhere.")
    ] = False,
    once: Annotated[bool, switch("--once", "Run one round, and print its plan.")] = False,
    dry_run: Annotated[bool, switch("--dry-run", "Write nothing; say what would be done.")] = False,
    shadow: Annotated[
        bool, switch("--shadow", "Place nothing; compare other schedulers' places with ours.")
    ] = False,
    record: Annotated[Text, option("FILE", _RECORD)] = None,
    output: Annotated[flags.TableOrJson, typer.Option("--output", "-o", help="With --once.")] = "table",
    everything: flags.Everything = False,
    allow_evictions: Annotated[
        bool, switch("--allow-evictions", "Preempt and move the gangs that allow it.")
    ] = False,
    evictions_per_hour: Annotated[
        Number, option("PODS", "Preempted or moved, across restarts.", default=_EVICTIONS_PER_HOUR, min=1)
    ] = None,
    time_limit: flags.TimeLimit = None,
    slowdown: flags.Slowdown = None,
    patience: Annotated[Text, span("A fixed wait for a better place, in place of the priced one.")] = None,
    starvation_after: Annotated[
        Text, span("A gang that has waited so long has nodes reserved.", defaults.STARVATION_AFTER)
    ] = None,
    min_runtime: Annotated[Text, span("No gang is evicted sooner.", defaults.MIN_RUNTIME)] = None,
    repair_timeout: Annotated[
        Text, span("A gang that stays broken so long gives its nodes back.", defaults.REPAIR_TIMEOUT)
    ] = None,
    restart_hold: flags.RestartHold = None,
    spares: flags.SpareNodes = None,
    move_budget: Annotated[
        Number, option("GPUS", "Moved in one round.", default=defaults.MOVE_BUDGET, min=0, max=10**9)
    ] = None,
    bind_timeout: Annotated[
        Text, span("A gang that stays partly bound so long is released.", defaults.BIND_TIMEOUT)
    ] = None,
    not_ready_grace: Annotated[
        Text, span("A node that is not ready for so long counts as gone.", defaults.NOT_READY_GRACE)
    ] = None,
    lease: Annotated[
        Text, span("How soon a standby takes over from a silent leader.", defaults.LEASE)
    ] = None,
    policy: Annotated[
        Text, option("NAME", "Time-share the gangs that opt in, such as by max_min_fairness_perf.")
    ] = None,
    round: Annotated[Text, span("With --policy: the length of a lease.", defaults.ROUND)] = None,
    solve_every: Annotated[
        Text, option("S", "With --policy: least time between allocations.", default=_SOLVE_EVERY)
    ] = None,
    prices: Annotated[Text, option("LIST", "With --policy: of a GPU-hour, as h100=3,a100=1.5.")] = None,
    host: Annotated[str, option("ADDRESS", "For metrics, probes and the webhook.")] = "127.0.0.1",
    port: Annotated[Number, option("N", "For metrics and probes. [default: none]", min=1, max=65535)] = None,
    live_map: Annotated[bool, switch("--map", "Serve the live map at http://localhost:PORT.")] = False,
    verbose: Annotated[bool, switch("--verbose", "Also log the rounds that change nothing.", "-v")] = False,
) -> None:
    """Place whole gangs in a cluster: by scheduling gates, or those whose schedulerName is closeknit.

    A scheduler name has one leader, across all namespaces. On SIGTERM it finishes the batch that it is
    binding, hands over the lease, and exits 0. In gate mode it starts a watchdog, which outlives it, and the
    last binder to be stopped removes the webhook and lifts all gates.

    With --once, a gang that waits for victims or volumes is bound by the next run. --dry-run logs each new
    `would bind`, `would preempt`, `would move` and `would leave waiting`. --shadow --once compares the gangs
    that run now, and with --all single pods too. Its JSON lists `gangs`, each with `gang`, `pods`, `hops` and
    `ourHops`, and with DRA claims `locality` and `ourLocality`.
    """
    from closeknit.solver.process.supervisor import warm_up

    warm_up()

    from closeknit.adapters import kubernetes
    from closeknit.adapters.kubernetes.objects.steering import STEERED
    from closeknit.binder.settings import BinderSettings
    from closeknit.cli.cluster.bind_run import BinderPort, BindRun, time_sharing
    from closeknit.cli.cluster.gate_flags import GateFlags
    from closeknit.kube.client.connection import connect
    from closeknit.kube.kinds import default_namespace
    from closeknit.logs import log_as_json
    from closeknit.models import Options
    from closeknit.models.defaults import tuned

    shadow, dry_run = shadow or mode == "shadow", dry_run or mode == "dry-run"
    gating = GateFlags(steer, gate_timeout, webhook_url, webhook_service, webhook_port, no_watchdog)
    gating.check(mode)
    if evictions_per_hour and not allow_evictions:
        raise refusal("goes with --allow-evictions", "--evictions-per-hour")
    if output != "table" and not once:
        raise refusal("goes with --once", "--output")
    if record is not None and (once or not shadow):
        raise refusal("goes with --shadow, and not with --once", "--record")
    if live_map and (once or not port):
        raise refusal("goes with --port, and not with --once", "--map")
    spans = flags.durations(
        time_limit=time_limit,
        patience=patience,
        starvation_after=starvation_after,
        min_runtime=min_runtime,
        repair_timeout=repair_timeout,
        restart_hold=restart_hold,
    )
    own = flags.durations(bind_timeout=bind_timeout, not_ready_grace=not_ready_grace, lease=lease)
    if own.get("lease", defaults.LEASE) < _SHORTEST_LEASE:
        raise refusal(f"must be at least {_SHORTEST_LEASE}s", "--lease")
    for flag in ("bind_timeout", "repair_timeout"):
        if (own | spans).get(flag) == 0:
            raise refusal("must be above 0", flags.dashed(flag))
    names = frozenset(listed(*scheduler_names or ())) or (None if shadow else frozenset({"closeknit"}))
    names = names | {STEERED} if names and mode == "gate" else names
    options = tuned(
        Options.parse(
            spans | {"move_budget": move_budget, "slowdown": flags.slowdown("--slowdown", slowdown)}
        )
    )
    grace = own.pop("not_ready_grace", defaults.NOT_READY_GRACE)
    translation = kubernetes.Settings(
        names, listed(levels or "") or None, options, grace, spares=flags.spares(spares), all_movable=shadow
    )
    budget = (evictions_per_hour or _EVICTIONS_PER_HOUR) if allow_evictions else 0
    if policy is not None and (dry_run or shadow):
        raise refusal("cannot be rehearsed. To see what it would do, use closeknit simulate.", "--policy")
    sharing = time_sharing(policy, prices, flags.durations(round=round, solve_every=solve_every))
    connection = partial(connect, kubeconfig, context)
    with refusals_as_errors():
        settings = BinderSettings(translation, namespace or default_namespace(connection()), budget, **own)
        log_as_json(logging.DEBUG if verbose else logging.WARNING if once else logging.INFO)
        gates = gating.of(settings.namespace, host, kubeconfig, context) if mode == "gate" else None
        run = BindRun(connection, settings, sharing, dry_run, gates)
        if once and shadow:
            run.compare_once(output, everything)
        elif once:
            run.round_once(output, everything)
        elif shadow:
            run.keep_watching(BinderPort(host, port, live_map), record)
        else:
            run.keep_running(BinderPort(host, port, live_map))
