from dataclasses import replace

import pytest

from closeknit.binder.board.overview import WaitingGang
from closeknit.binder.status.owners import OwnerNotices
from deploy.local import objects
from tests.binder.filled_cache import FilledCache, placed
from tests.binder.owner import check_what_she_sees

NOON = 1_800_014_400
"""2027-01-15T12:00:00Z"""


def owned(things, api_version, kind, name):
    for one in things:
        owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "controller": True}
        one["metadata"]["ownerReferences"] = [owner]
    return things


@pytest.fixture
def cluster():
    """The Job `train`, of the JobSet `all`, waits for the one node."""
    cluster = FilledCache(1)
    job = owned([objects.job("train", 1)], "jobset.x-k8s.io/v1alpha2", "JobSet", "all")
    cluster.put(
        placed("busy", ["a0"]), job, owned(placed("train", [None]), "batch/v1", "Job", "train"), age=60
    )
    return cluster


def told(notices, now):
    return [(owner["kind"], reason) for owner, reason, _ in notices.due(now)]


def messages(cluster, seconds, **changing):
    """What the Job is told, and when, if each field is this function of the time since noon."""
    notices, overview, found = OwnerNotices(cluster.cache), cluster.overview(), {}
    waits = WaitingGang("default/train", 8, NOON - 60, "capacity", "no room", None)
    for second in range(0, seconds, 10):
        now = replace(overview)
        vars(now)["waiting"] = [replace(waits, **{name: at(second) for name, at in changing.items()})]
        notices.follow(now)
        for owner, _, said in notices.due(NOON + second):
            found |= {second: said} if owner["kind"] == "Job" else {}
    return found


def test_the_job_and_all_above_it_are_told_that_it_waits_and_then_that_it_is_placed(cluster):
    notices = OwnerNotices(cluster.cache)
    notices.follow(cluster.overview())
    assert told(notices, cluster.now) == [("Job", "Waiting"), ("JobSet", "Waiting")]
    assert told(notices, cluster.now + 1) == []
    cluster.remove("busy-0")
    cluster.put(owned(placed("train", ["a0"]), "batch/v1", "Job", "train"))
    notices.follow(cluster.overview())
    assert sorted(told(notices, cluster.now + 2)) == [("Job", "Placed"), ("JobSet", "Placed")]


def test_the_start_is_a_time_of_day(cluster):
    [said] = messages(cluster, 10, starts_at=lambda _: NOON + 5390).values()
    assert said == (
        "default/train has waited since 2027-01-15T11:59:00Z: no room."
        " It should start at about 2027-01-15T13:30:00Z, in 1h30m."
    )


@pytest.mark.parametrize(
    ("changing", "seconds"),
    [
        ({}, [0, 1860]),
        ({"starts_at": lambda second: NOON + 7200 + second % 600}, [0, 1860]),
        ({"starts_at": lambda second: NOON + 7200 + second}, [0, 1450, 2900]),
        ({"starts_at": lambda second: NOON + (7200 if second < 100 else 20_000)}, [0, 100, 1960]),
        ({"starts_at": lambda _: NOON + 600}, [0, 730, 2590]),
        ({"message": lambda second: f"room for {second}"}, [0, 600, 1200, 1800, 2400, 3000]),
        ({"reason": lambda second: "capacity" if second < 10 else "quota"}, [0, 30, 1890]),
    ],
    ids=["steady", "jitters", "slips", "jumps", "passes", "reworded", "another reason"],
)
def test_within_an_hour_only_news_is_told(cluster, changing, seconds):
    assert list(messages(cluster, 3600, **changing)) == seconds


def test_a_long_queue_is_told_five_at_a_time_and_an_owner_of_many_gangs_once():
    cluster = FilledCache(1)
    jobs = [owned(placed(f"j{n}", [None] * 2), "example.com/v1", "Run", f"r{min(n, 6)}") for n in range(9)]
    cluster.put(*jobs, age=60)
    notices = OwnerNotices(cluster.cache)
    notices.follow(cluster.overview())
    first, second, third = (list(notices.due(cluster.now + at)) for at in range(3))
    assert (len(first), len(second), third) == (5, 2, [])
    assert second[-1][2].endswith("2 more gangs of this Run must wait too.")


def test_with_her_namespaces_rights_she_sees_why_and_until_when_and_nobody_elses_name(world):
    check_what_she_sees(world, world.binder().ready(), objects.job("hers", 1))
