from typing import Annotated

from closeknit.cli import streams
from closeknit.cli.cluster.connecting import Context, Kubeconfig, SchedulerNames, listed, refusals_as_errors
from closeknit.cli.flags import Levels, RoundSyntax, Text, option, switch


def snapshot(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    scheduler_names: SchedulerNames = None,
    namespace: Annotated[Text, option("NAME", "Of the binder and the network. [default: found]")] = None,
    levels: Levels = None,
    everyone: Annotated[
        bool, switch("--whole-cluster", "Every scheduler's pods and quotas, even beside a binder.")
    ] = False,
    output: RoundSyntax = "json",
) -> None:
    """Write a live cluster as a round: the one that its binder solves, or else all of it. It only reads."""
    from closeknit.adapters.kubernetes import Settings
    from closeknit.adapters.writers.documents import write_round
    from closeknit.binder.snapshot import take
    from closeknit.kube.client.connection import connect

    settings = Settings(frozenset(listed(*scheduler_names or ())) or None, listed(levels or "") or None)
    with refusals_as_errors():
        round, warnings = take(connect(kubeconfig, context), settings, namespace, everyone)
    streams.warn(*warnings)
    streams.emit(write_round(round, output))
