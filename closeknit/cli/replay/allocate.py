from enum import StrEnum
from typing import Annotated, Any

import typer

from closeknit.cli import streams
from closeknit.cli.flags import Everything
from closeknit.cli.replay.policies import CLUSTER, PRICES, THROUGHPUTS, TRACE, Text, errors_at_flags, flag


class Output(StrEnum):
    table = "table"
    json = "json"
    yaml = "yaml"


def allocate(
    file: Annotated[
        Text,
        typer.Argument(
            metavar="FILE", help="Jobs in YAML or JSON, or one of Gavel's traces. - is standard input."
        ),
    ] = None,
    trace: Annotated[Text, flag(TRACE, "FILE", "The same, as Gavel spells it.")] = None,
    policy: Annotated[
        Text, flag("--policy -p", "NAME", "[default: the file's, or max_min_fairness_perf]")
    ] = None,
    cluster: Annotated[Text, flag(CLUSTER, "C", "4:0:0, h100=64,a100=128, or a file.")] = None,
    throughputs_file: Annotated[Text, THROUGHPUTS] = None,
    prices: Annotated[Text, PRICES] = None,
    seed: Annotated[int | None, flag("--seed", "N", "For fifo and gandiva. [default: 0]")] = None,
    output: Annotated[Output, typer.Option("--output", "-o", help="How to write it.")] = Output.table,
    everything: Everything = False,
) -> None:
    """Give each job its share of the time on each type of GPU, by one policy."""
    from closeknit.adapters.core import files
    from closeknit.adapters.traces.counts import parse_prices
    from closeknit.adapters.writers.serial import serialise
    from closeknit.models import InputError
    from closeknit.policies.allocation.reading import allocate_file
    from closeknit.policies.cluster import cluster_from
    from closeknit.policies.replay.study import at_field

    if (file is None) == (trace is None):
        raise InputError("give one file of jobs")
    with errors_at_flags():
        stated: dict[str, Any] = {"policy": policy, "seed": seed}
        with at_field("cluster"):
            stated["cluster"] = None if cluster is None else dict(cluster_from([cluster], ()).gpus)
        with at_field("prices"):
            stated["prices"] = None if prices is None else parse_prices(prices)
        stated = {name: value for name, value in stated.items() if value is not None}
        answer = allocate_file(*files.load(file or trace or ""), stated, throughputs_file)
    for warning in answer.warnings:
        streams.warn(warning)
    if output is Output.table:
        from closeknit.report.terminal.allocation import allocation_view
        from closeknit.report.terminal.screen import render

        streams.emit(render(allocation_view(answer, everything)), for_a_person=True)
    else:
        streams.emit(serialise(answer.model_dump(mode="json"), "json" if output is Output.json else "yaml"))
