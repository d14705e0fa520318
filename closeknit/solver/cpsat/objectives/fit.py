"""What a plan leaves for later rounds."""

from collections import defaultdict

from closeknit.models.steps import LAST, Measure, Step
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.objectives.fit import still_idle, stranded, wait_ended


def charge_stranded_memory(model: RoundModel) -> None:
    problem = model.problem
    for gang in model.gangs:
        for number, pod_set in enumerate(gang.spec.pod_sets):
            for node, gpu, count in model.gpus(gang, number) if pod_set.pod_type.memory else ():
                cost = stranded(problem, gang.data, pod_set.pod_type, node, gpu)
                model.add_cost(Step(LAST, Measure.STRANDED, 0), cost * count)


def charge_opened_domains(model: RoundModel) -> None:
    tree, step, by_leaf = model.problem.tree, Step(LAST, Measure.OPENED, 0), defaultdict(list)
    nodes, leaves = still_idle(model.solution)
    for group in model.groups:
        counts = [count for pod_type, counts in group.counts.items() if pod_type.gpus for count in counts]
        if counts and (gpus := nodes.item(group.nodes[0])):
            most = max(group.slots[pod_type] for pod_type in group.counts if pod_type.gpus) * len(counts)
            used = model.sum(counts) if group.exclusive else model.any(model.sum(counts), most)
            model.add_cost(step, gpus * used)
            by_leaf[tree.path[tree.leaf][group.nodes[0]]].append(used)
    for leaf, opened in by_leaf.items():
        if gpus := leaves.item(leaf):
            model.add_cost(step, gpus * model.any(model.sum(opened), len(tree.nodes(tree.leaf, leaf))))


def credit_waits(model: RoundModel) -> None:
    for gang in model.gangs:
        if waited := wait_ended(model.problem, gang.data):
            model.add_cost(Step(LAST, Measure.WAITED, 0), waited * gang.started)
