import pytest

from closeknit import Plan, verify
from closeknit.ask import badly_placed
from tests.ask.snapshots import HOUR, running, snapshot

TENTH = {"options": {"slowdown": 0.1}}


def nodes(mend):
    return "".join(sorted(pod.node[0] for pod in mend.pods))


def test_gangs_are_ranked_by_gpu_hours_and_their_mends_hold_together():
    """A tenth longer is one eleventh of the time. A restart of 16 GPUs costs less than an hour of them."""
    spread = (
        running("short", "a1,b1", "11h"),
        running("long", "a2,b2", "22h"),
        running("tight", "a[3-4]", "9d"),
    )
    round = snapshot(*spread, leaves=(4, 4, 2), **TENTH)
    answer = badly_placed(round)
    assert [(one.gang, one.gpu_hours_lost) for one in answer.gangs] == [("long", 32), ("short", 16)]
    assert answer.gangs[0].domains == {"leaf": (2, 1)}
    for one in answer.gangs:
        assert (one.mend.starts_in, one.mend.excess_hops) == (0, 0)
        assert one.mend.gpu_hours_saved == pytest.approx(one.gpu_hours_lost - one.mend.gpu_hours_spent)
    stopped = tuple(gang.replace(placement=()) if gang.name != "tight" else gang for gang in round.gangs)
    plan = Plan(placements=[{"gang": one.gang, "pods": one.mend.pods} for one in answer.gangs])
    assert verify(round.replace(gangs=stopped), plan).ok


FULL = running("spread", "a[1-3],b1", "50h"), running("small", "a4", "5h"), running("rest", "b[2-4]", "60h")


@pytest.mark.parametrize("placer", ["solver", "slurm"])
def test_with_no_room_it_restarts_when_a_neighbour_ends(placer):
    mend = badly_placed(snapshot(*FULL, **TENTH), placer=placer).gangs[0].mend
    assert (mend.starts_in, nodes(mend), mend.moves) == (5 * HOUR, "aaaa", ())


def test_a_neighbour_that_may_move_makes_way_at_once():
    mend = badly_placed(snapshot(*FULL, **TENTH), move_any=True).gangs[0].mend
    assert (mend.starts_in, nodes(mend), mend.moves) == (0, "aaaa", ("small",))


def test_a_gang_that_is_about_to_end_is_left_alone():
    (gang,) = badly_placed(snapshot(running("ending", "a1,b1", "5m"), **TENTH)).gangs
    assert (gang.mend, gang.advice.startswith("leave it")) == (None, True)


def test_a_gang_that_is_pinned_to_its_nodes_is_told_to_drop_the_list():
    gang = running("pinned", "a1,b1", "11h")
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a1", "b1"]}]}
    gang["roles"][0]["nodeAffinity"] = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}
    }
    assert badly_placed(snapshot(gang, **TENTH)).gangs[0].advice.endswith("without its list of nodes")


def test_a_gang_with_its_own_slowdown_is_priced_by_it():
    gangs = running("loose", "a1,b1", "11h", slowdown=0), running("chatty", "a2,b2", "3h", slowdown=0.5)
    assert [(one.gang, one.gpu_hours_lost) for one in badly_placed(snapshot(*gangs, **TENTH)).gangs] == [
        ("chatty", 16),
        ("loose", 0),
    ]
