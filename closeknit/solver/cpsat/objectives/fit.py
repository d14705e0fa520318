"""What a plan leaves for later rounds."""

from collections import defaultdict

from closeknit.models.steps import LAST, Measure, Step
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.objectives.fit import still_idle, stranded, wait_ended


def charge_stranded_memory(model: RoundModel) -> None:
    index = model.index
    for gang in model.gangs:
        for number, part in enumerate(gang.shape.parts):
            for node, gpu, count in model.gpus(gang, number) if part.kind.memory else ():
                model.add_cost(
                    Step(LAST, Measure.STRANDED, 0),
                    stranded(index, gang.member, part.kind, node, gpu) * count,
                )


def charge_opened_domains(model: RoundModel) -> None:
    tree, step, by_leaf = model.index.tree, Step(LAST, Measure.OPENED, 0), defaultdict(list)
    nodes, leaves = still_idle(model.ledger)
    for site in model.sites:
        counts = [count for kind, counts in site.pods.items() if kind.gpus for count in counts]
        if counts and (gpus := nodes.item(site.nodes[0])):
            most = max(site.slots[kind] for kind in site.pods if kind.gpus) * len(counts)
            used = model.sum(counts) if site.exclusive else model.any(model.sum(counts), most)
            model.add_cost(step, gpus * used)
            by_leaf[tree.path[tree.leaf][site.nodes[0]]].append(used)
    for leaf, opened in by_leaf.items():
        if gpus := leaves.item(leaf):
            model.add_cost(step, gpus * model.any(model.sum(opened), len(tree.nodes(tree.leaf, leaf))))


def credit_waits(model: RoundModel) -> None:
    for gang in model.gangs:
        if waited := wait_ended(model.index, gang.member):
            model.add_cost(Step(LAST, Measure.WAITED, 0), waited * gang.started)
