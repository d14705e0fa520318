from typing import Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.cluster.connecting import (
    Context,
    Kubeconfig,
    Levels,
    SchedulerNames,
    listed,
    refusals_as_errors,
)
from closeknit.cli.flags import Syntax, SyntaxFlag


def snapshot(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    scheduler_names: SchedulerNames = None,
    namespace: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the binder and the network. [default: found]")
    ] = None,
    levels: Levels = None,
    everyone: Annotated[
        bool, typer.Option("--whole-cluster", help="Every scheduler's pods and quotas, even beside a binder.")
    ] = False,
    output: SyntaxFlag = Syntax.json,
) -> None:
    """Write a live cluster as a round: the one that its binder solves, or else all of it. It only reads."""
    from closeknit.adapters.kubernetes import Settings
    from closeknit.adapters.writers.documents import write_round
    from closeknit.binder.snapshot import take
    from closeknit.kube.client.connection import connect

    settings = Settings(frozenset(listed(*scheduler_names or ())) or None, listed(levels or "") or None)
    with refusals_as_errors():
        round, warnings = take(connect(kubeconfig, context), settings, namespace, everyone)
    for warning in warnings:
        streams.warn(warning)
    streams.emit(write_round(round, output.value))
