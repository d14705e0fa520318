"""What happened in a cluster between one round and the next."""

from closeknit.models.document import Document, Name
from closeknit.models.errors import InputError, unknown
from closeknit.models.gang import Gang
from closeknit.models.node import Node
from closeknit.models.plan import Placement
from closeknit.models.round import Round


class Changes(Document):
    """Applied in the order of its fields."""

    finished: tuple[Name, ...] = ()
    """Gangs that left, whether they ran or waited."""
    submitted: tuple[Gang, ...] = ()
    started: tuple[Placement, ...] = ()
    """A pod takes the place of a missing one."""
    removed_nodes: tuple[Name, ...] = ()
    """The pods on them stay listed, and so count as missing."""
    added_nodes: tuple[Node, ...] = ()

    def applied_to(self, round: Round) -> Round:
        gangs = {gang.name: gang for gang in round.gangs}
        for position, name in enumerate(self.finished):
            if gangs.pop(name, None) is None:
                raise InputError(unknown("gang", name, gangs), ("finished", position))
        listed = [*gangs.values(), *self.submitted]
        positions = {gang.name: position for position, gang in enumerate(listed)}
        nodes = {node.name: node for node in round.nodes}
        for position, placement in enumerate(self.started):
            if placement.gang not in positions:
                raise InputError(unknown("gang", placement.gang, positions), ("started", position, "gang"))
            gang = listed[positions[placement.gang]]
            new = {(pod.role, pod.index) for pod in placement.pods}
            kept = [pod for pod in gang.placement if pod.node in nodes or (pod.role, pod.index) not in new]
            listed[positions[gang.name]] = Gang.parse(dict(gang) | {"placement": [*kept, *placement.pods]})
        for position, name in enumerate(self.removed_nodes):
            if nodes.pop(name, None) is None:
                raise InputError(unknown("node", name, nodes), ("removedNodes", position))
        windows = [
            window.model_copy(update={"nodes": tuple(name for name in window.nodes if name in nodes)})
            for window in round.maintenance
        ]
        after = {"gangs": listed, "nodes": [*nodes.values(), *self.added_nodes], "maintenance": windows}
        return Round.parse(dict(round) | after)
