import sys
from typing import Annotated, Literal

from closeknit.cli import streams
from closeknit.cli.flags import Everything, Files, Levels, refusal, writing


def topology(
    files: Files,
    output: Annotated[
        Literal["tree", "labels", "hypernodes", "topology.conf"], writing("the network")
    ] = "tree",
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """Draw the network with the free GPUs of each domain, or export it for Kubernetes, Volcano or Slurm.

    The tree stops at the narrowest level that fits 100 rows, unless --all is given. Side levels are a second
    tree, and `(none)` holds the nodes that lack a level. Of the exports, only labels have the side levels.
    """
    from closeknit.cli.loading import load_round

    round = load_round(files, levels)
    if not round.nodes:
        raise refusal("the files describe no node")
    if output == "tree":
        from closeknit.report.terminal.topology import topology_view

        plain = not sys.stdout.encoding.lower().startswith("utf")
        streams.show(topology_view(round, everything, plain))
        return

    from closeknit.adapters.writers.hypernodes import write_hypernodes
    from closeknit.adapters.writers.node_labels import write_node_labels
    from closeknit.adapters.writers.slurm import write_topology_conf

    writers = {
        "labels": write_node_labels,
        "hypernodes": write_hypernodes,
        "topology.conf": write_topology_conf,
    }
    streams.emit(writers[output](round))
