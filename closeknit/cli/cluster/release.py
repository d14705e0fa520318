import logging
from functools import partial
from typing import Annotated

from closeknit.cli import streams
from closeknit.cli.cluster.connecting import Context, Kubeconfig, refusals_as_errors
from closeknit.cli.flags import Text, option, refusal, switch


def release(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Annotated[
        Text, option("NAME", "The binder's. [default: closeknit if it exists, or kube-system]")
    ] = None,
    uninstall: Annotated[
        bool, switch("--uninstall", "First remove the webhook, so that no new pod is gated.")
    ] = False,
    if_allowed: Annotated[
        bool, switch("--if-allowed", "Do nothing without the rights of gate mode, as in the chart's hook.")
    ] = False,
    watch: Annotated[
        bool, switch("--watch", "Keep running, and release whenever no binder is at work.")
    ] = False,
    child: Annotated[
        bool, switch("--child", "With --watch: as a binder starts it, to clear up after that one.")
    ] = False,
) -> None:
    """Lift all of closeknit's scheduling gates, and take back what it has allocated for those pods.

    It needs no binder. Pinned pods that get no node are evicted, if a controller will make them again.
    """
    from closeknit.binder.fail_open import release as releasing
    from closeknit.binder.fail_open import watchdog
    from closeknit.kube.client.connection import connect
    from closeknit.kube.kinds import default_namespace
    from closeknit.logs import log_as_json
    from closeknit.models.words import counted

    if watch and uninstall:
        raise refusal("does not go with --watch", "--uninstall")
    connection = partial(connect, kubeconfig, context)
    log_as_json(logging.INFO if watch else logging.WARNING)
    with refusals_as_errors():
        namespace = namespace or default_namespace(connection())
        if watch:
            watchdog.watch(connection, namespace, child)
            return
        if if_allowed and not releasing.is_allowed(connection()):
            streams.emit("These are not the rights of gate mode, so nothing is released.\n")
            return
        done = releasing.release(connection, namespace, uninstall)
    streams.warn(*(f"pod {name} stays pinned, since nothing would make it again" for name in done.pinned))
    replaced = f", and evicted {counted(done.replaced, 'pinned pod')} that had no node" * bool(done.replaced)
    streams.emit(f"Lifted the gates of {counted(done.ungated, 'pod')}{replaced}.\n")
    if done.failures:
        streams.warn(*done.failures[:-1])
        raise refusal(done.failures[-1])
