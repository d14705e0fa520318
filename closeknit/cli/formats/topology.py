import sys
from enum import StrEnum
from typing import Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.flags import Everything, Files, Levels


class Output(StrEnum):
    tree = "tree"
    labels = "labels"
    hypernodes = "hypernodes"
    topology_conf = "topology.conf"


def topology(
    files: Files,
    output: Annotated[Output, typer.Option("--output", "-o", help="How to write the network.")] = Output.tree,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """Draw the network with the free GPUs of each domain, or export it for Kubernetes, Volcano or Slurm."""
    from closeknit.cli.loading import load_round
    from closeknit.models import InputError

    round = load_round(files, levels)
    if not round.nodes:
        raise InputError("the files describe no node")
    if output is Output.tree:
        from closeknit.report.terminal.screen import render
        from closeknit.report.terminal.topology import topology_view

        plain = not sys.stdout.encoding.lower().startswith("utf")
        streams.emit(render(topology_view(round, everything, plain)), for_a_person=True)
        return

    from closeknit.adapters.writers.hypernodes import write_hypernodes
    from closeknit.adapters.writers.node_labels import write_node_labels
    from closeknit.adapters.writers.slurm import write_topology_conf

    writers = {
        Output.labels: write_node_labels,
        Output.hypernodes: write_hypernodes,
        Output.topology_conf: write_topology_conf,
    }
    streams.emit(writers[output](round))
