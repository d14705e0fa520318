from typing import TYPE_CHECKING, Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.cluster.connecting import Context, Kubeconfig, refusals_as_errors
from closeknit.cli.flags import duration

if TYPE_CHECKING:
    from closeknit.adapters.fabric.wiring import Wiring

Namespace = Annotated[str, typer.Option("--namespace", "-n", metavar="NAME", help="Where the objects are.")]


def discover(
    adapter: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[:PORT]", help="Once for each subnet. [default: the node's only one]"),
    ] = None,
    latencies: Annotated[
        str | None, typer.Option(metavar="FILE", help="Holds such as `latencies: {leaf: 600ns}`.")
    ] = None,
    timeout: Annotated[str, typer.Option(metavar="S", help="For each run of ibnetdiscover.")] = "5m",
    configmap: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write to this ConfigMap, in place of printing.")
    ] = None,
    namespace: Namespace = "closeknit",
    min_share: Annotated[
        float,
        typer.Option(
            metavar="X", min=0, max=1, help="Of its hosts and switches, how many must be found again."
        ),
    ] = 0.8,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Run ibnetdiscover, and print the switches and links or write them to a ConfigMap."""
    from closeknit.adapters.writers.fabric import write_wiring
    from closeknit.discovery.survey import read_latencies, survey, with_latencies

    seconds = duration(timeout, "--timeout")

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
    cronjob: Annotated[str, typer.Option(metavar="NAME", help="The suspended CronJob that holds the Job.")],
    namespace: Namespace = "closeknit",
    node_selector: Annotated[
        str,
        typer.Option(
            metavar="LABELS",
            help="The InfiniBand nodes, as for kubectl -l. [default: all]",
            show_default=False,
        ),
    ] = "",
    debounce: Annotated[str, typer.Option(metavar="S", help="How long the nodes must keep still.")] = "1m",
    refresh: Annotated[str, typer.Option(metavar="S", help="Look again after this long. 0 is never.")] = "6h",
    retry: Annotated[str, typer.Option(metavar="S", help="The first pause after a failure.")] = "1m",
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="For metrics and probes.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 is none.")] = 8081,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Start a Job that runs `discover` whenever the InfiniBand nodes have changed."""
    import signal
    from contextlib import nullcontext
    from threading import Event

    from closeknit.discovery.controller import Controller
    from closeknit.discovery.schedule import Timing
    from closeknit.kube.client.connection import connect
    from closeknit.kube.health import Health, serving
    from closeknit.logs import log_as_json

    timing = Timing(
        duration(debounce, "--debounce"), duration(refresh, "--refresh"), duration(retry, "--retry")
    )
    api, health, stop = connect(kubeconfig, context), Health(), Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with serving(health, host, port) if port else nullcontext():
        log_as_json()
        Controller(api, namespace, cronjob, node_selector, timing, health).run(stop)
        api.close()
