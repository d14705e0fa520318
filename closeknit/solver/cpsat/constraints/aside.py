"""The spares that a gang gets by starting."""

from closeknit.solver.cpsat.model import ByDomain, RoundModel
from closeknit.solver.cpsat.variables import GangVariables


def _gpu_pods(model: RoundModel, gang: GangVariables, depth: int) -> ByDomain:
    return model.held(gang, depth, (at for at, one in enumerate(gang.spec.pod_sets) if one.pod_type.gpus))


def leave_each_gang_its_spares(model: RoundModel) -> None:
    tree = model.solution.tree
    for spares in model.problem.spare_nodes:
        others = (one for one in model.gangs if one.number != spares.gang and one.number not in spares.exempt)
        taken = [
            (tree.path[spares.depth][node], pods)
            for other in others
            for node, (pods, _) in _gpu_pods(model, other, tree.node).items()
            if spares.nodes[node]
        ]
        for gang in model.forms.get(spares.gang, ()):
            for domain, (own, _) in _gpu_pods(model, gang, spares.depth).items():
                if there := [pods for at, pods in taken if at == domain]:
                    model.cp.add(model.sum(there) == 0).only_enforce_if(model.positive(own))


CONSTRAINTS = {"spares": leave_each_gang_its_spares}
