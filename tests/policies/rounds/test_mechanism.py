"""The round mechanism alone, driven as a live cluster would drive it."""

from collections import Counter

import pytest
from pydantic import TypeAdapter

from closeknit.policies.catalogue import find_policy, policy_names
from closeknit.policies.jobs import ActiveJob, GpuPool
from closeknit.policies.replay import synthetic
from closeknit.policies.rounds.history import UsageHistory
from closeknit.policies.rounds.mechanism import TimeSharing

STORED = TypeAdapter(UsageHistory)


def rounds(sharing, first, count):
    played = []
    for number in range(first, first + count):
        played.append([(turn.row, turn.gpu_type) for turn in sharing.plan(360.0 * number)])
        for row, gpu_type in played[-1]:
            sharing.charge(row, gpu_type, 360)
    return played


def test_turns_follow_the_shares():
    sharing = TimeSharing(find_policy("max_min_fairness"), GpuPool({"a": 1}))
    for name, weight in (("light", 1), ("heavy", 3)):
        sharing.admit(ActiveJob(name, {"a": 1}, weight=weight))
    assert Counter(row for ((row, _),) in rounds(sharing, 1, 40)) == {("light",): 10, ("heavy",): 30}


def test_the_policy_is_asked_only_after_a_change_and_not_too_often():
    sharing = TimeSharing(find_policy("max_min_fairness"), GpuPool({"a": 1}))
    sharing.admit(ActiveJob("first", {"a": 1}))
    rounds(sharing, 1, 1)
    sharing.admit(ActiveJob("second", {"a": 1}))
    assert rounds(sharing, 2, 5) == [[(("first",), "a")]] * 5 and sharing.history.solves == 1
    rounds(sharing, 7, 30)
    assert sharing.history.solves == 2 and sharing.shares() == {
        (("first",), "a"): 0.5,
        (("second",), "a"): 0.5,
    }


def test_a_job_waits_while_its_gpus_are_gone():
    sharing = TimeSharing(find_policy("fifo"), GpuPool({"a": 2}))
    sharing.admit(ActiveJob("wide", {"a": 1}, gpus=2))
    assert rounds(sharing, 1, 1) == [[(("wide",), "a")]]
    sharing.reconsider(GpuPool({"a": 1}))
    assert rounds(sharing, 2, 1) == [[]]
    sharing.reconsider(GpuPool({"a": 2}))
    assert rounds(sharing, 3, 1) == [[(("wide",), "a")]]


@pytest.mark.parametrize("name", policy_names())
def test_books_stored_as_json_go_on_exactly_and_no_round_overfills_a_type(name):
    table, policy = synthetic.throughputs(), find_policy(name)
    pool = GpuPool({"h100": 2, "v100": 3}, paired=table.paired)
    kinds = [kind for kind in table.solo if kind.gpus <= (1 if policy.single_gpu else 2)]
    original = TimeSharing(policy, pool, seed=3)
    for number, kind in enumerate(kinds * 2):
        steps = 1e4 * (1 + number)
        original.admit(
            ActiveJob(str(number), table.solo[kind], kind.gpus, steps, steps, job_type=kind.job_type)
        )
        if number == 8:
            rounds(original, 1, 3)
    copy = TimeSharing(policy, pool, history=STORED.validate_json(STORED.dump_json(original.saved())))
    for sharing in (original, copy):
        sharing.remove("0")
    played = rounds(original, 4, 12)
    assert played == rounds(copy, 4, 12)
    for turns in played:
        names = [name for row, _ in turns for name in row]
        assert names and len(names) == len(set(names))
        for gpu_type, count in pool.gpus.items():
            assert sum(copy.history.jobs[row[0]].gpus for row, at in turns if at == gpu_type) <= count


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"accounts": [{"row": ["x"], "gpu_type": "a"}]}', "unknown job"),
        ('{"draws": [[1]]}', "random generator"),
    ],
)
def test_damaged_books_say_what_is_wrong(text, fault):
    assert fault in STORED.validate_json(text).fault()
