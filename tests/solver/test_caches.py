import gc

from closeknit.planning.generated import generate
from closeknit.solver.caches import forget_rounds
from closeknit.solver.devices.layout import Layout
from closeknit.solver.pipeline import solve


def layouts():
    gc.collect()
    return sum(type(one) is Layout for one in gc.get_objects())


def test_nothing_of_a_solved_round_is_kept():
    forget_rounds()
    before = layouts()
    solve(generate("islands", "tiny", 1), 0)
    forget_rounds()
    assert layouts() <= before
