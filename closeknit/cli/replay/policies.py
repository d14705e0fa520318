"""`simulate --policy`. Gavel's flags keep their spellings, beside ours."""

from typing import Annotated, Any

from closeknit import defaults
from closeknit.cli import flags
from closeknit.cli.flags import Number, Text, Texts, option, span, switch
from closeknit.cli.replay import sweeps


def gavels(name: str, metavar: str, help: str, *short: str, default: object = None) -> Any:
    """A flag that is spelt with dashes, or as Gavel does with underscores."""
    return option(metavar, help, flags.dashed(name), f"--{name}", *short, default=default)


TRACE = ("--trace", "--trace_file", "--trace-file", "-t")
CLUSTER = ("--cluster", "--cluster_spec", "--cluster-spec", "-c")
THROUGHPUTS = gavels("throughputs_file", "FILE", "Steps a second, in Gavel's layout.")
PRICES = option("LIST", "Of a GPU-hour: h100=3,a100=1.5.")


def simulate_policies(
    policy: Annotated[
        Texts, option("NAME", "A policy, a list, or all.", "--policy", "-p", default=defaults.REPLAY_POLICY)
    ] = None,
    cluster: Annotated[
        Texts, option("C", "4:0:0, h100=64,a100=128, or files, which merge.", *CLUSTER)
    ] = None,
    trace: Annotated[Text, option("FILE", "Gavel's, or any other. [default: synthetic]", *TRACE)] = None,
    throughputs_file: Annotated[Text, THROUGHPUTS] = None,
    synthetic: Annotated[Text, option("MIX", "single, multi or full. [default: single]")] = None,
    jobs: Annotated[
        Number, option("N", "Only the first N.", default=f"all, or {defaults.POLICY_JOBS} synthetic")
    ] = None,
    load: Annotated[Texts, option("LIST", "Scale arrivals to these: 60%,90%, or 6/h.")] = None,
    seed: Annotated[Texts, option("LIST", "Such as 123, 1,5,9 or 0-9. [default: 0]")] = None,
    placer: Annotated[Texts, option("LIST", "What places each round on nodes. [default: solver]")] = None,
    effort: Annotated[
        Number, option("N", "The solver's work in a round.", default=defaults.REPLAY_EFFORT)
    ] = None,
    num_gpus_per_server: Annotated[
        Text, gavels("num_gpus_per_server", "C", "Make nodes of counts: 8, or 8:4:4.")
    ] = None,
    prices: Annotated[Text, PRICES] = None,
    slo: Annotated[float | None, option("X", "A deadline of X run times for jobs with none.")] = None,
    time_per_iteration: Annotated[
        Text, gavels("time_per_iteration", "S", "The length of a round.", default=flags.spelt(defaults.ROUND))
    ] = None,
    solve_every: Annotated[
        Text, span("Least time between solves. For your own policy, 0 unless stated.", defaults.SOLVE_EVERY)
    ] = None,
    window_start: Annotated[
        Number, gavels("window_start", "JOB", "The first job that is measured.", "-s")
    ] = None,
    window_end: Annotated[Number, gavels("window_end", "JOB", "The first that is not.", "-e")] = None,
    gavel_compatible: Annotated[
        bool, switch("--gavel-compatible", "Reproduce Gavel's defects, and so its figures.")
    ] = False,
    checkpoint_threshold: Annotated[
        Number, gavels("checkpoint_threshold", "JOB", "Save the run when this job comes.")
    ] = None,
    checkpoint_file: Annotated[
        Text, gavels("checkpoint_file", "FILE", "Where to. With no threshold, resume from it.")
    ] = None,
    sweep_dir: sweeps.SweepDir = None,
    processes: sweeps.Processes = None,
    dask: sweeps.Dask = None,
    output: sweeps.Output = "table",
    jobs_csv: sweeps.JobsCsv = None,
    report: flags.ReportFile = None,
) -> None:
    """Replay a trace in rounds, under policies that decide who runs on which type of GPU."""
    from closeknit.cli.replay import policy_run
    from closeknit.planning.sweep.axes import seeds, split
    from closeknit.policies.replay.study import Study, runs_of

    sweeps.check_folders(jobs_csv, checkpoint_file)
    sweeps.check_workers(processes, dask)
    with sweeps.errors_at_flags():
        spans: dict[str, Any] = flags.durations(
            time_per_iteration=time_per_iteration, solve_every=solve_every
        )
        study = Study(
            **spans,
            policy=list(split(policy or ())) or Study.policy,
            cluster=cluster or Study.cluster,
            trace=trace,
            throughputs_file=throughputs_file,
            synthetic=synthetic,
            jobs=jobs,
            load=list(split(load or ())),
            seed=seeds(seed or ()),
            placer=list(split(placer or ())),
            num_gpus_per_server=num_gpus_per_server,
            effort=effort,
            prices=prices,
            slo=slo,
            window_start=window_start,
            window_end=window_end,
            gavel_compatible=gavel_compatible,
        )
        runs = runs_of(study)
        saving = policy_run.checkpointing(runs, checkpoint_file, checkpoint_threshold, sweep_dir or dask)
        outcomes = policy_run.run_all(runs, saving, processes, dask, sweep_dir)
    if outcomes:
        policy_run.write(runs, outcomes, output, jobs_csv, report)
    sweeps.exit_if_interrupted(len(runs.setups) - len(outcomes), len(runs.setups), sweep_dir)
