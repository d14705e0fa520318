import closeknit
from closeknit.models import Round
from closeknit.solver.api import Solver
from closeknit.solver.bounds.knapsack import KnapsackBounds
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution
from tests.cases.building import cluster, gang, seated


def greedy(sketch):
    return closeknit.solve(Round.parse(seated(sketch)), time_limit=0)


def busy(*gpus, **fields):
    sketch = cluster(leaves=[len(gpus)])
    for node, count in enumerate(gpus):
        sketch += gang(f"low{node}", f"1x{count}", on=f"a{node}", **fields)
    return sketch


def test_greedy_alone_proves_that_it_preempts_the_least():
    """Two whole nodes cost 2 + 4 GPUs."""
    plan = greedy(busy(8, 2, 4, 6, preemptible=True) + gang("high", "2x8", priority=10))
    assert (plan.status, plan.score.preempted_gpus) == ("optimal", 6)


def test_scattered_gpus_are_no_room_for_whole_nodes():
    """18 GPUs are free, but only 8 of them on one node."""
    sketch = busy(2, 4) + {"nodes": [{"name": "a2", "topology": {"leaf": "a"}}]}
    plan = greedy(sketch + gang("first", "1x8", priority=10) + gang("second", "1x8"))
    assert (plan.status, plan.score.gpus, plan.bounds.gpus) == ("optimal", 8, 8)


def test_the_move_budget_bounds_the_nodes_that_moves_could_empty():
    """Each emptied node takes 2 GPUs of the budget's 4."""
    sketch = busy(2, 2, 2, 2, 2, 2, movable=True) + {"options": {"moveBudget": 4}}
    for name in "wxyz":
        sketch += gang(name, "1x8")
    plan = greedy(sketch)
    assert (plan.score.gpus, plan.bounds.gpus) == (16, 16)


def test_a_gang_that_never_preempts_does_not_speak_for_one_that_does():
    sketch = busy(8, preemptible=True, ranFor=3600) + gang("bold", "1x8", priority=10)
    plan = greedy(sketch + gang("meek", "1x8", priority=10, preempts=False))
    assert (plan.score.gpus, plan.bounds.gpus, plan.warnings) == (8, 8, ())


def test_it_says_how_much_could_start_without_preempting_more():
    """Each node costs 4 GPUs to clear."""
    sketch = (
        busy(4, 4, preemptible=True) + gang("first", "1x8", priority=10) + gang("second", "1x8", priority=5)
    )
    problem = Solver(Round.parse(seated(sketch))).builder().problem
    bounds = KnapsackBounds(Solution(problem), LexicographicObjective(problem), range(len(problem.gangs)))
    assert [bounds.most_gpus_for(gpus * 1000) for gpus in (0, 4, 7, 8)] == [0, 8000, 8000, 16000]
