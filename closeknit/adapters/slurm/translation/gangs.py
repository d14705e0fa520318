"""A job as a gang, with a pod for each of its nodes."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from closeknit.adapters.core.gpu_models import models_of_type
from closeknit.adapters.slurm.records import TASKS_PER_NODE, SlurmRecord
from closeknit.adapters.slurm.translation.demand import JobDemand, NodeDemand
from closeknit.adapters.slurm.translation.features import ANY, FeatureNeeds, feature_needs
from closeknit.adapters.slurm.translation.listing import SlurmListing
from closeknit.adapters.slurm.translation.nodes import FEATURE, YES, SlurmNode, SlurmNodes
from closeknit.adapters.slurm.translation.occupancy import NodeHolding
from closeknit.adapters.slurm.translation.partitions import JobPartitions
from closeknit.adapters.slurm.translation.reach import Reach, reach_of
from closeknit.adapters.slurm.translation.surroundings import Surroundings
from closeknit.adapters.slurm.values import host_names, least, span, words
from closeknit.models.errors import quoted

Fields = dict[str, Any]

_MAX_SWITCH_WAIT = 300


class _Candidates(NamedTuple):
    """Of the nodes that a job may use."""

    smallest: SlurmNode | None
    largest: NodeDemand
    are_alike: bool


class SlurmCluster:
    """What the jobs are translated against."""

    def __init__(self, listing: SlurmListing, around: Surroundings) -> None:
        self.listing, self.around, self.nodes = listing, around, SlurmNodes(listing, around)
        self._candidates: dict[object, _Candidates] = {}

    def candidates(self, reach: Reach, gpus: int, models: tuple[str, ...]) -> _Candidates:
        if (key := (reach, gpus, models)) not in self._candidates:
            nodes = [node for node in self.nodes.fitted if reach.admits(node) and node.gpus >= gpus]
            nodes = [one for one in nodes if not models or not _models(one).isdisjoint(models)]
            sizes = {(node.gpus, node.capacity("cpu")): node for node in nodes}
            most = [max(amounts) for amounts in zip(*sizes, strict=True)] or [0, 0]
            largest = NodeDemand(int(most[0]), resources=(("cpu", most[1]),))
            self._candidates[key] = _Candidates(sizes[min(sizes)] if sizes else None, largest, len(sizes) < 2)
        return self._candidates[key]


def _models(node: SlurmNode) -> set[str | None]:
    return {gpu.model for gpu in node.machine.gpus} if node.machine else set()


class JobComponent:
    """A job, or one part of a heterogeneous one."""

    def __init__(self, job: SlurmRecord, cluster: SlurmCluster) -> None:
        self.job, self._cluster = job, cluster
        self.partitions = JobPartitions(job, cluster.listing)
        self.demand = JobDemand(job, self.partitions, cluster.nodes)
        self._features = job.read("Features", feature_needs) or FeatureNeeds()
        self._named = job.read("ReqNodeList", host_names) or []
        kinds = (models_of_type(kind, cluster.nodes.models) for kind in self.demand.types)
        self._models = (
            tuple(sorted({model for models in kinds for model in models})) if cluster.nodes.models else ()
        )
        self.holdings: list[NodeHolding] = []
        """Of a running job, once it is seated."""

    @cached_property
    def _reach(self) -> Reach:
        job, cluster = self.job, self._cluster
        reach = reach_of(self.partitions.names, cluster.nodes).with_features(self._features.everywhere)
        windows = [cluster.listing.reservations.get(name) for name in words(job.text("Reservation"))]
        kept = [one.read("Nodes", host_names) for one in windows if one and "FLEX" not in one.text("Flags")]
        if kept and all(kept):
            reach = reach.within([name for nodes in kept for name in nodes or ()])
        return reach.without(job.read("ExcNodeList", host_names) or ())

    @cached_property
    def _candidates(self) -> _Candidates:
        least_gpus = self.demand.gpus_per_node or min(1, self.demand.gpus(1))
        return self._cluster.candidates(self._reach, least_gpus or int(self.takes_whole_nodes), self._models)

    @property
    def takes_whole_nodes(self) -> bool:
        """For want of a file that says how many GPUs it asks for."""
        return not self.demand.tells_gpus and not self.job.has("TresPerNode")

    @cached_property
    def size(self) -> int:
        return len(self.holdings) or self.demand.fewest_nodes(self._candidates.largest)

    def fault(self) -> str | None:
        """Why it must wait, for what it asks that cannot be kept."""
        job, around, listing = self.job, self._cluster.around, self._cluster.listing
        unknown = [name for name in words(job.text("Reservation")) if name not in listing.reservations]
        lacks_features = bool(job.text("Features")) and not any(
            one.has("AvailableFeatures") for one in listing.nodes.values()
        )
        faults = {
            f"no file gives its reservation {quoted(''.join(unknown[:1]))}": bool(unknown),
            "no file gives the nodes' features": lacks_features,
            "its nodes are in a file, which is not read. Use --nodelist": job.has("NodeFile"),
            "it asks for segments, and no file gives the topology": (
                self._segment > 1 and not around.blocks and not around.leaf
            ),
            f"its segments of {self._segment} do not divide its {self.size} nodes": (
                bool(around.blocks) and 1 < self._segment < self.size and self.size % self._segment > 0
            ),
            "closeknit does not place contiguous nodes": (  # a topology turns the option off in Slurm
                job.text("Contiguous") == "1" and self.size > 1 and not around.blocks and not around.leaf
            ),
        }
        return self.partitions.fault or next((why for why, holds in faults.items() if holds), None)

    @cached_property
    def _segment(self) -> int:
        return self.job.read("SegmentSize", least) or 0

    @property
    def _is_segmented(self) -> bool:
        return bool(self._cluster.around.blocks) and 0 < self._segment < self.size

    def topology(self) -> Fields:
        """Slurm keeps a job in the smallest block that could hold it, and waits a while for few leaves."""
        job, around, stated = self.job, self._cluster.around, Fields()
        if self.size > 1 and (not self._is_segmented or job.has("ConsolidateSegments")):
            stated["required"] = next(
                (level for level, most in around.blocks.items() if most >= self.size), None
            )
        leaves, wait = job.read("Switches", self._switches) or (0, 0)
        if around.leaf and 0 < leaves < self.size:
            stated |= {"preferred": around.leaf if leaves == 1 else None, "patience": wait}
        if self.demand.is_exclusive and not self.holdings and not self._candidates.are_alike:
            stated["exclusive"] = "node"
        return stated

    def _switches(self, text: str) -> tuple[int, float]:
        count, _, wait = text.partition("@")
        most = self._cluster.listing.scheduler_parameter("max_switch_wait", _MAX_SWITCH_WAIT)
        seconds = span(wait) if wait else most
        return least(count), min(seconds, most) if self.job.has("Script") or seconds == math.inf else seconds

    def flavors(self) -> list[Fields]:
        terms = [] if self._features.alike == ANY else [sorted(term) for term in self._features.alike]
        return [
            {"name": "&".join(one), "nodeSelector": {f"{FEATURE}{name}": YES for name in one}}
            for one in terms
        ]

    def roles(self) -> Iterator[tuple[Fields, list[NodeHolding]]]:
        """Each without its name, and with the nodes that it holds."""
        reach = self._reach.within(self._named) if len(self._named) >= self.size else self._reach
        for demand in dict.fromkeys(holding.demand for holding in self.holdings):
            own = [holding for holding in self.holdings if holding.demand == demand]
            yield self._role(demand, len(own), reach), own
        if self.holdings:
            return
        smallest, nodes = self._candidates.smallest, self.size
        gpus = smallest.gpus * nodes if smallest and self.takes_whole_nodes else self.demand.gpus(nodes)
        reaches = [one for count, one in self._reaches(reach) for _ in range(count)][:nodes]
        pods = [(gpus // nodes + (at < gpus % nodes), one) for at, one in enumerate(reaches)]
        for (each, own_reach), alike in groupby(pods):
            yield self._role(self.demand.wanted(each, nodes, smallest), len(list(alike)), own_reach), []

    def _reaches(self, reach: Reach) -> Iterator[tuple[int, Reach]]:
        """The nodes that it names, those that a feature's count asks for, and then any."""
        if 0 < len(self._named) < self.size:
            yield len(self._named), reach.within(self._named)
            reach = reach.without(self._named)
        yield from (
            (min(count, self.size), reach.with_features(terms)) for count, terms in self._features.counted
        )
        yield self.size, reach

    def _role(self, demand: NodeDemand, replicas: int, reach: Reach) -> Fields:
        role = reach.selection | {
            "replicas": replicas,
            "gpus": demand.gpus,
            "resources": dict(demand.resources),
        }
        if demand.gpus:
            mixes = len(self._models or self._cluster.nodes.models) > 1
            role |= {"gpuShare": demand.share, "gpuModels": self._models, "mixModels": mixes}
        if self._is_segmented and replicas % self._segment == 0:
            is_spread = self.job.has("SpreadSegments")
            role["slices"] = [{"size": self._segment, "required": "block", "exclusive": is_spread}]
        tasks, rest = divmod(self.demand.tasks(self.size), self.size)
        return role | ({"labels": {TASKS_PER_NODE: str(tasks)}} if tasks > 1 and not rest else {})

    def could_share_nodes(self, roles: list[Fields]) -> bool:
        """Whether two of its pods would fit one node, where Slurm gives each a node of its own."""
        fewest = min(0 if one.get("gpuShare") else one["gpus"] for one in roles)
        return self.size > 1 and bool(2 * fewest <= self._candidates.largest.gpus)


def shape_of(components: list[JobComponent]) -> Fields:
    """The fields of their gang that say what it needs and where it runs."""
    stated: Fields = {"roles": [], "placement": [], "antiAffinity": [], "flavors": []}
    for number, component in enumerate(components):
        roles = list(component.roles())
        stem = f"component{number}" if len(components) > 1 else "node"
        names = [f"{stem}-{at}" if at else stem for at in range(len(roles))]
        topology = component.topology()
        within = (
            {key: topology.pop(key, None) for key in ("required", "preferred")} if len(components) > 1 else {}
        )
        stated["topology"] = stated.get("topology", {}) | topology
        for name, (role, holdings) in zip(names, roles, strict=True):
            stated["roles"].append(role | {"name": name, "topology": within})
            stated["placement"] += [
                {"role": name, "index": index, "node": one.node.name, "gpus": one.gpus}
                for index, one in enumerate(holdings)
            ]
        if component.could_share_nodes([role for role, _ in roles]):
            groups = [[name] for name, (role, _) in zip(names, roles, strict=True) if role["replicas"] > 1]
            stated["antiAffinity"] += [
                {"roles": one, "required": True} for one in groups + [names] * (len(names) > 1)
            ]
        if flavors := component.flavors():
            stated["flavors"].append({"roles": names, "oneOf": flavors})
    return stated
