"""A user's caps, in arrays."""

from collections.abc import Collection, Iterator

import numpy as np

from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import HeldPod
from closeknit.solver.problem.user_rules import DomainCapData
from closeknit.state.user_rules import NO_CAP, UserRules


def domain_caps(
    rules: UserRules, cluster: ClusterData, held: Collection[list[HeldPod]]
) -> Iterator[DomainCapData]:
    tree = cluster.tree
    for number, cap in enumerate(rules.caps):
        depth = tree.depth(cap.level)
        factor = np.array([cap.factor[node.name] for node in cluster.nodes], np.int64)
        most, running = np.full(tree.count[depth], NO_CAP), np.zeros(tree.count[depth], np.int64)
        stated = np.array([cap.most[node.name] for node in cluster.nodes], np.int64)
        np.minimum.at(most, tree.domain[depth], stated)
        for pod in (pod for pods in held for pod in pods):
            running[tree.path[depth][pod.node]] += dict(pod.loads).get(number, 0) * factor[pod.node]
        yield DomainCapData(cap.name, depth, factor, most, running)
