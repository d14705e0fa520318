import pytest

from closeknit.models import Options
from tests.adapters.kubernetes.builders import ago, gang, made, node, only, owned, pod, racks, translated

KUEUE = "kueue.x-k8s.io/"


def job(**spec):
    return [made("batch/v1", "Job", "j", spec=spec), pod("j-0", metadata=owned("Job", "j", "batch/v1"))]


def workload(**status):
    spec = {"podSets": [{"name": "main", "count": 1}], "maximumExecutionTimeSeconds": 900}
    marked = pod("p", annotations={KUEUE + "workload": "w"})
    return [made("kueue.x-k8s.io/v1beta2", "Workload", "w", spec=spec, status=status), marked]


@pytest.mark.parametrize(
    ("objects", "duration"),
    [
        (gang("g", 2), None),
        (gang("g", 2, activeDeadlineSeconds=600), 600),
        ([pod("alone", activeDeadlineSeconds=600)], 600),
        (job(activeDeadlineSeconds=700), 700),
        (gang("g", 2, labels={KUEUE + "max-exec-time-seconds": "800"}, activeDeadlineSeconds=5000), 800),
        (workload(), 900),
        (workload(accumulatedPastExecutionTimeSeconds=100), 800),
        (workload(accumulatedPastExexcutionTimeSeconds=200), 700),
        (gang("g", 2, annotations={"closeknit.io/duration": "5m"}, activeDeadlineSeconds=600), 300),
        (gang("g", 2, annotations={"closeknit.io/duration": "5h"}, activeDeadlineSeconds=600), 600),
    ],
)
def test_the_soonest_limit_is_its_duration(objects, duration):
    assert only(translated(node("n"), objects).round).duration == duration


def test_a_gang_whose_deadline_runs_already_waits_for_no_better_place():
    rounds = (translated(node("n"), objects).round for objects in (job(activeDeadlineSeconds=700), job()))
    assert [only(round).topology.patience for round in rounds] == [0, None]


@pytest.mark.parametrize("scheduler", ["closeknit", "other"])
def test_alike_running_pods_each_have_their_own_age_and_time_left(scheduler):
    def running(name, age, **spec):
        bound = {"type": "PodScheduled", "status": "True", "lastTransitionTime": ago(age)}
        return pod(name, 1, on="n", status={"conditions": [bound]}, schedulerName=scheduler, **spec)

    limit = {"activeDeadlineSeconds": 5000}
    pods = running("a", 100), running("b", 7300), running("c", 1000, **limit), running("d", 2000, **limit)
    times = {
        gang.name[-1]: (gang.ran_for, gang.duration) for gang in translated(node("n"), *pods).round.gangs
    }
    assert times == {"a": (60, None), "b": (7200, None), "c": (1000, 4000), "d": (2000, 3000)}


def test_a_pod_that_is_being_deleted_is_soon_gone():
    going = pod("p", on="n", metadata={"deletionTimestamp": ago(1)}, activeDeadlineSeconds=5000)
    assert only(translated(node("n"), going).round).duration == 60


def test_a_slowdown_names_levels_as_people_do_and_holds_no_gang_up():
    own = gang("g", 2, annotations={"closeknit.io/slowdown": "rack=20%, row=5%"})
    found = translated(racks(2, 2, 2), own, options=Options(slowdown="block=50%"))
    assert (found.round.slowdown_of(only(found.round)), only(found.round).hold) == ([0.5, 0.2, 0], None)
    assert [warning for warning in found.warnings if "the slowdown at row is not heeded" in warning]
