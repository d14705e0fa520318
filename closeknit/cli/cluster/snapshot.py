from typing import Annotated

from closeknit.cli import streams
from closeknit.cli.cluster.connecting import Context, Kubeconfig, SchedulerNames, listed, refusals_as_errors
from closeknit.cli.flags import Levels, RoundSyntax, Text, option, refusal, switch


def snapshot(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    scheduler_names: SchedulerNames = None,
    namespace: Annotated[Text, option("NAME", "Of the binder and the network. [default: found]")] = None,
    levels: Levels = None,
    everyone: Annotated[
        bool, switch("--whole-cluster", "Every scheduler's pods and quotas, even beside a binder.")
    ] = False,
    slurm: Annotated[bool, switch("--slurm", "Ask Slurm, through scontrol, in place of Kubernetes.")] = False,
    output: RoundSyntax = "json",
) -> None:
    """Write a live cluster as a round: the one that its binder solves, or else all of it. It only reads.

    A binder's round comes with its options, reservations and limits on evictions. The binder's namespace is
    found, and the network's ConfigMaps are trusted only there.
    """
    from closeknit.adapters.writers.documents import write_round

    if slurm:
        from closeknit.adapters.read import round_from
        from closeknit.adapters.slurm.collect import collect

        if kubeconfig or context or scheduler_names or namespace or levels or everyone:
            raise refusal("goes with none of the flags for Kubernetes", "--slurm")
        streams.emit(write_round(round_from(collect()), output))
        return

    from closeknit.adapters.kubernetes import Settings
    from closeknit.binder.snapshot import take
    from closeknit.kube.client.connection import connect

    settings = Settings(frozenset(listed(*scheduler_names or ())) or None, listed(levels or "") or None)
    with refusals_as_errors():
        round, warnings = take(connect(kubeconfig, context), settings, namespace, everyone)
    streams.warn(*warnings)
    streams.emit(write_round(round, output))
