"""What a new node is like: a healthy one of a make that the cluster has."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from closeknit.models import InputError, Node, Round, Taint
from closeknit.models.errors import unknown
from closeknit.state.cluster.layout import Layout
from closeknit.state.cluster.tree import Domain, Site
from closeknit.state.topology_index import TopologyIndex

_Make = tuple[Layout, int | None]
"""Its devices and its CPUs. Memory is left out, as alike nodes report slightly different amounts."""
_STATES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/disrupt",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
)
"""Taints that say how a node fares, and not whom it is for."""


class Makes:
    """Each method gives nodes to copy. They still have the name and the place of the node they come from."""

    def __init__(self, round: Round, tree: TopologyIndex) -> None:
        self._round, self._tree = round, tree
        self._nodes: dict[_Make, list[Node]] = defaultdict(list)
        for site in tree.sites.values():
            self._nodes[_make(site)].append(site.node)

    def like_node(self, name: str) -> Node:
        """A label or a taint that no other node of its make has is its own, and stays behind."""
        site = self._tree.sites[name]
        make = self._whole(site)
        alike = self._nodes[make]
        beside = (node for node in alike if node.topology == site.node.topology)
        sample = site.node if make == _make(site) else next(beside, alike[0])
        return _shared(sample, alike, min(2, len(alike)))

    def like_rack(self, rack: Domain) -> list[Node]:
        """One for each of its workers, with the labels and taints that most of that make have there."""
        sites = [self._tree.sites[name] for name in workers(self._tree, rack)]
        makes = {make: self._whole(site) for make, site in {_make(site): site for site in sites}.items()}
        models = {}
        for make in dict.fromkeys(makes.values()):
            here = [site.node for site in sites if _make(site) == make]
            if len(here) > 1:
                models[make] = _shared(here[0], here, len(here) // 2 + 1, of_any=True)
            else:
                models[make] = self.like_node((here or self._nodes[make])[0].name)
        return [models[makes[_make(site)]].replace(topology=site.node.topology) for site in sites]

    def of_machine(self, name: str) -> Node:
        round = self._round
        if name not in round.machines:
            raise InputError(unknown("machine", name, round.machines), ("machine",), code="unknownName")
        alike = [node for node in round.nodes if round.machine_of(node) == round.machines[name]]
        if not alike:
            return Node(name="new", machine=name)
        model = _shared(alike[0], alike, len(alike))
        return Node(name="new", machine=name).replace(
            labels=model.labels, taints=model.taints, topology=model.topology
        )

    def commonest(self, near: Sequence[Node]) -> Node:
        sites = (self._tree.sites[node.name] for node in near)
        counts = Counter(_make(site) for site in sites if site.layout.count)
        if not counts:
            raise InputError("is required, as no node there has a GPU", ("machine",), code="missingField")
        [(make, _)] = counts.most_common(1)
        alike = self._nodes[self._whole(self._tree.sites[self._nodes[make][0].name])]
        names = {node.name for node in near}
        return _shared(next((node for node in alike if node.name in names), alike[0]), alike, len(alike))

    def _whole(self, site: Site) -> _Make:
        """Its make before it lost any GPU: one as common, with its models and CPUs, and a few GPUs more."""
        own, (layout, cpus) = self._nodes[_make(site)], _make(site)
        fuller = (
            make
            for make, nodes in self._nodes.items()
            if layout.count < make[0].count < 2 * layout.count
            and {*filter(None, layout.models)} <= {*make[0].models}
            and make[1] == cpus
            and len(nodes) >= len(own)
        )
        return max(fuller, key=lambda make: len(self._nodes[make]), default=_make(site))


def workers(tree: TopologyIndex, domain: Domain) -> Sequence[str]:
    """Its nodes with GPUs, if it has any. A login node is not part of what is bought as a rack."""
    return [name for name in domain.nodes if tree.gpus[name]] or domain.nodes


def largest(tree: TopologyIndex, domains: Sequence[Domain]) -> int:
    """The most workers in one of them. Those without GPUs count only if all are so."""
    with_gpus = [one for one in domains if any(tree.gpus[name] for name in one.nodes)]
    return max((len(workers(tree, one)) for one in with_gpus or domains), default=0)


def _make(site: Site) -> _Make:
    return site.layout, site.capacity.get("cpu")


def _shared(sample: Node, alike: Sequence[Node], least: int, of_any: bool = False) -> Node:
    """In service, with those of its labels and taints, or `of_any` of these nodes, that `least` have."""
    labels = Counter(label for node in alike for label in node.labels.items() if label[1] != node.name)
    taints = Counter(_parts(taint) for node in alike for taint in node.taints)
    sources = alike if of_any else [sample]
    stated = {_parts(taint): taint for node in sources for taint in node.taints}
    return sample.replace(
        labels=dict(label for node in sources for label in node.labels.items() if labels[label] >= least),
        taints=tuple(
            taint
            for key, taint in stated.items()
            if taints[key] >= least and not taint.key.startswith(_STATES)
        ),
        unschedulable=False,
        down=False,
        ip=None,
    )


def _parts(taint: Taint) -> tuple[str, str, str]:
    return taint.key, taint.value, taint.effect
