from closeknit.cli import streams
from closeknit.cli.cluster import Context, Kubeconfig, Levels, SchedulerNames, listed, refusals_as_errors
from closeknit.cli.parameters import Syntax, SyntaxFlag


def snapshot(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    scheduler_names: SchedulerNames = None,
    levels: Levels = None,
    output: SyntaxFlag = Syntax.json,
) -> None:
    """Write a live cluster as a round, with the waiting pods of every scheduler. It only reads."""
    from closeknit.adapters.kubernetes import Settings
    from closeknit.adapters.writers.documents import write_round
    from closeknit.binder.client.connection import connect
    from closeknit.binder.looking import collect

    settings = Settings(frozenset(listed(*scheduler_names or ())) or None, listed(levels or "") or None)
    with refusals_as_errors():
        found = collect(connect(kubeconfig, context), settings, None)
    for warning in found.warnings:
        streams.warn(warning)
    streams.emit(write_round(found.round, output.value))
