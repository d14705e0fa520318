from typing import TYPE_CHECKING, Annotated

from closeknit.cli import streams
from closeknit.cli.cluster.connecting import Context, Kubeconfig, refusals_as_errors
from closeknit.cli.flags import Text, Texts, durations, option

if TYPE_CHECKING:
    from closeknit.adapters.fabric.wiring import Wiring

Namespace = Annotated[str, option("NAME", "Where the objects are.", "--namespace", "-n")]


def discover(
    adapter: Annotated[
        Texts, option("NAME[:PORT]", "Once for each subnet. [default: the node's only one]")
    ] = None,
    latencies: Annotated[Text, option("FILE", "Holds such as `latencies: {leaf: 600ns}`.")] = None,
    timeout: Annotated[str, option("S", "For each run of ibnetdiscover.")] = "5m",
    configmap: Annotated[Text, option("NAME", "Write to this ConfigMap, in place of printing.")] = None,
    namespace: Namespace = "closeknit",
    min_share: Annotated[
        float, option("X", "Of its hosts and switches, how many must be found again.", min=0, max=1)
    ] = 0.8,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Run ibnetdiscover, and print the switches and links or write them to a ConfigMap.

    No latency is measured. A level that you give none is listed under `estimated`, with the lowest that you
    gave, or else 200 ns. It exits 2, and leaves the ConfigMap as it is, if ibnetdiscover fails or shows no
    named host, or if the result is refused.
    """
    from closeknit.adapters.writers.fabric import write_wiring
    from closeknit.discovery.survey import read_latencies, survey, with_latencies

    seconds = durations(timeout=timeout)["timeout"]

    def found() -> "tuple[Wiring, str]":
        stated = {} if latencies is None else read_latencies(latencies)
        wiring, estimated = with_latencies(survey(adapter or [], seconds), stated)
        return wiring, write_wiring(wiring, estimated)

    if configmap is None:
        streams.emit(found()[1])
        return

    from closeknit.discovery.publish import publish
    from closeknit.kube.client.connection import connect

    with refusals_as_errors():
        streams.emit(f"{publish(connect(kubeconfig, context), namespace, configmap, found, min_share)}\n")


def discovery_controller(
    cronjob: Annotated[str, option("NAME", "The suspended CronJob that holds the Job.")],
    namespace: Namespace = "closeknit",
    node_selector: Annotated[
        str, option("LABELS", "The InfiniBand nodes, as for kubectl -l. [default: all]", show_default=False)
    ] = "",
    debounce: Annotated[str, option("S", "How long the nodes must keep still.")] = "1m",
    refresh: Annotated[str, option("S", "Look again after this long. 0 is never.")] = "6h",
    retry: Annotated[str, option("S", "The first pause after a failure.")] = "1m",
    host: Annotated[str, option("ADDRESS", "For metrics and probes.")] = "127.0.0.1",
    port: Annotated[int, option("N", "0 is none.", min=0, max=65535)] = 8081,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Start a Job that runs `discover` whenever the InfiniBand nodes have changed.

    One Job runs at a time, on a node that is ready and not cordoned. The last three are kept, with their
    logs. They hold the controller's state, so a restart repeats no discovery. A Lease keeps two controllers
    from working at once.
    """
    import signal
    from contextlib import nullcontext
    from threading import Event

    from closeknit.discovery.controller import Controller, DiscoveryMetrics
    from closeknit.discovery.schedule import Timing
    from closeknit.kube.client.connection import connect
    from closeknit.kube.health import serving
    from closeknit.logs import log_as_json

    timing = Timing(**durations(debounce=debounce, refresh=refresh, retry=retry))
    api, health, stop = connect(kubeconfig, context), DiscoveryMetrics(), Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with serving(health, host, port) if port else nullcontext():
        log_as_json()
        Controller(api, namespace, cronjob, node_selector, timing, health).run(stop)
        api.close()
