from typing import Annotated, Any, Literal

from closeknit import defaults
from closeknit.cli import streams
from closeknit.cli.flags import Everything, Number, Text, argument, option, refusal, writing
from closeknit.cli.replay.policies import CLUSTER, PRICES, THROUGHPUTS, TRACE
from closeknit.cli.replay.sweeps import errors_at_flags

_FILE = "Jobs in YAML or JSON, or one of Gavel's traces. - is standard input."


def allocate(
    file: Annotated[Text, argument("FILE", _FILE)] = None,
    trace: Annotated[Text, option("FILE", "The same, as Gavel spells it.", *TRACE)] = None,
    policy: Annotated[
        Text, option("NAME", "", "--policy", "-p", default=f"the file's, or {defaults.ALLOCATION_POLICY}")
    ] = None,
    cluster: Annotated[Text, option("C", "4:0:0, h100=64,a100=128, or a file.", *CLUSTER)] = None,
    throughputs_file: Annotated[Text, THROUGHPUTS] = None,
    prices: Annotated[Text, PRICES] = None,
    seed: Annotated[Number, option("N", "For fifo and gandiva. [default: 0]")] = None,
    output: Annotated[Literal["table", "json", "yaml"], writing("it")] = "table",
    everything: Everything = False,
) -> None:
    """Give each job its share of the time on each type of GPU, by one policy."""
    from closeknit.adapters.core import files
    from closeknit.adapters.traces.counts import parse_prices
    from closeknit.adapters.writers.serial import serialise
    from closeknit.planning.sweep.axes import at_field
    from closeknit.policies.allocation.reading import allocate_file
    from closeknit.policies.cluster import cluster_from

    if (file is None) == (trace is None):
        raise refusal("give one file of jobs")
    with errors_at_flags():
        stated: dict[str, Any] = {"policy": policy, "seed": seed}
        with at_field("cluster"):
            stated["cluster"] = None if cluster is None else dict(cluster_from([cluster], ()).gpus)
        with at_field("prices"):
            stated["prices"] = None if prices is None else parse_prices(prices)
        stated = {name: value for name, value in stated.items() if value is not None}
        answer = allocate_file(*files.load(file or trace or ""), stated, throughputs_file)
    streams.warn(*answer.warnings)
    if output == "table":
        from closeknit.report.terminal.allocation import allocation_view

        streams.show(allocation_view(answer, everything))
    else:
        streams.emit(serialise(answer.model_dump(mode="json"), output))
