import gc

from closeknit.planning.generated import generate
from closeknit.solver.api import solve
from closeknit.solver.problem.devices.layout import DeviceLayout
from closeknit.solver.process.caches import forget_rounds


def layouts():
    gc.collect()
    return sum(type(one) is DeviceLayout for one in gc.get_objects())


def test_nothing_of_a_solved_round_is_kept():
    forget_rounds()
    before = layouts()
    solve(generate("islands", "tiny", 1), 0)
    forget_rounds()
    assert layouts() <= before
