import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from closeknit.adapters.kubernetes.objects.kinds import POD
from closeknit.binder.timeshare import shared_gangs
from closeknit.binder.timeshare.state import restored, stored
from closeknit.models import InputError
from closeknit.policies import Policy, View
from closeknit.policies.catalogue import POLICIES
from closeknit.policies.jobs import ActiveJob, GpuPool
from closeknit.policies.rounds.mechanism import TimeSharing
from tests.binder.timeshare.paper import ROUND, Paper

RATES = {"a": (40, 10), "b": (24, 20), "c": (15, 10), "d": (30, 10), "e": (20, 10)}


def crowded(policy="max_min_fairness_perf"):
    paper = Paper(policy, H100=[2], A100=[2])
    for name, (fast, slow) in RATES.items():
        paper.submit(name, pods=1 + (name == "d"), throughput=f"H100={fast},A100={slow}", steps=10**6)
    return paper


@pytest.mark.parametrize("policy", ["max_min_fairness_perf", "max_min_fairness"])
def test_the_turns_are_the_simulators_also_if_the_binder_restarts_in_each_round(policy):
    sharing, foreseen = TimeSharing(POLICIES[policy], GpuPool({"A100": 2, "H100": 2})), []
    for name, (fast, slow) in RATES.items():
        sharing.admit(ActiveJob(name, {"H100": fast, "A100": slow}, 1 + (name == "d")))
    for number in range(12):
        foreseen.append({turn.row[0]: turn.gpu_type for turn in sharing.plan(1 + number * ROUND)})
        for name, model in foreseen[-1].items():
            sharing.charge((name,), model, ROUND)

    paper, history = crowded(policy), []
    for _ in range(12):
        history += paper.run(1)
        paper.restart()
    assert history == foreseen
    paper.settle()
    for name in RATES:
        assert paper.tenant(name)["received"] == {
            m: s for (job, m), s in paper.seconds.items() if job == name
        }
        turns = [one.get(name) for one in [{}, *history, paper.running()]]
        changes = sum(now not in (None, last) for last, now in pairwise(turns))
        assert paper.starts[name] == changes  # it never restarts on the GPUs that it keeps


@pytest.mark.parametrize("policy", [name for name, one in POLICIES.items() if one.view is not View.PACKED])
def test_every_policy_runs_somebody(policy):
    paper = crowded(policy)
    assert all(paper.run(2))
    assert "defined only for jobs of one" in paper.holds["d"] if policy == "allox" else not paper.events


@pytest.mark.parametrize("fast", ["A100", "H100"])
def test_with_gpus_to_spare_a_gang_runs_on_its_fastest_type(fast):
    paper = Paper(H100=[2], A100=[2])
    paper.submit("a", throughput=f"A100={1 + (fast == 'A100')},H100={1 + (fast == 'H100')}")
    assert paper.run(2) == [{"a": fast}] * 2


def test_weights_divide_the_time_and_other_gangs_keep_theirs():
    paper = Paper(H100=[1, 1])
    paper.submit("ordinary", time_share="false")
    paper.settle()
    paper.submit("heavy", weight=3)
    paper.submit("light")
    paper.run(12)
    assert [paper.seconds[name, "H100"] / ROUND for name in ("ordinary", "heavy", "light")] == [12, 9, 3]
    assert paper.starts["ordinary"] == 1


@pytest.mark.parametrize(
    ("nodes", "sizes", "due"),
    [([2, 2], [4, 1, 1, 1, 1], [4, 16, 16, 16, 16]), ([4], [4, 2, 2, 1, 1], [4, 8, 8, 16, 16])],
)
def test_gangs_of_different_sizes_have_the_same_gpu_time(nodes, sizes, due):
    paper = Paper(H100=nodes)
    for name, pods in zip("abcde", sizes, strict=True):
        paper.submit(name, pods)
    paper.run(20)
    assert [paper.seconds[name, "H100"] / ROUND for name in "abcde"] == due


def test_a_gang_that_needs_a_whole_type_leaves_the_others_their_shares_of_it():
    """While `d` has the H100s, three others are due two A100s. Those fall short, and `a` has what is left."""
    paper = crowded()
    paper.run(50)
    for model, due in ("H100", [0.57, 0.01, 0.28, 0.30, 0.54]), ("A100", [0.12, 0.94, 0.68, 0, 0.26]):
        assert [paper.seconds[name, model] / ROUND / 50 for name in RATES] == pytest.approx(due, abs=0.03)


def under(allocate, **nodes):
    paper = Paper(**nodes)
    paper.settings = replace(paper.settings, name="mine", policy=Policy(allocate), solve_every=0)
    paper.restart()
    return paper


def test_a_users_policy_sees_progress_and_its_idle_gpus_stay_idle():
    def least_attained(model):
        done = [job.steps - job.steps_left for job in model.jobs]
        return {((done.index(min(done)),), 0): 1}

    paper = under(least_attained, H100=[2])
    paper.submit("a", rates={"H100": 1})
    paper.submit("b", rates={"H100": 1})
    assert paper.run(4) == [{"a": "H100"}, {"b": "H100"}] * 2


def test_a_users_share_is_a_limit_and_memory_that_cannot_be_stored_stops_nobody(caplog):
    paper = under(lambda model: model.memory.update(x=object()) or {((0,), 0): 0.5}, H100=[1])
    paper.submit("a")
    assert paper.run(4) == [{"a": "H100"}, {}] * 2
    assert "its memory cannot be stored" in caplog.text


def test_jobs_that_state_no_rates_find_the_type_that_suits_them():
    paper = Paper("max_sum_throughput_perf", H100=[1], A100=[1])
    paper.submit("keen", rates={"H100": 50, "A100": 10})
    paper.submit("easy", rates={"H100": 11, "A100": 10})
    paper.run(20)
    assert paper.tenant("keen")["measured"] == {"H100": 50, "A100": 10}
    assert paper.run(3) == [{"keen": "H100", "easy": "A100"}] * 3


def test_reports_overrule_what_was_stated_and_count_the_steps():
    paper = Paper("fifo_perf", H100=[1], A100=[1])
    paper.submit("a", rates={"H100": 1, "A100": 10}, throughput="h100=1.1,a100=1", steps=10**5)
    assert paper.run(3) == [{"a": "H100"}] * 3
    assert paper.journal.sharing["books"]["jobs"]["default/a"]["steps_left"] == 10**5 - 2 * ROUND
    assert paper.tenant("a")["measured"] == {"H100": 1}


@pytest.mark.parametrize("policy", ["fifo", "max_min_fairness_perf"])
def test_idle_gpus_do_not_wait_for_the_next_round(policy):
    paper = Paper(policy, H100=[2])
    for name in "abc":
        paper.submit(name)
        paper.settle()
        paper.now += 10
    assert list(paper.running()) == ["a", "b"]
    assert paper.holds["c"] == f"it is time-shared, and waits for its turn under {policy}"
    paper.remove("a")
    assert list(paper.settle()) == ["b", "c"]


def test_keepers_move_if_that_lets_a_large_gang_run():
    """With one of the small gangs on each node, neither has two GPUs free."""
    paper = Paper(H100=[2, 2])
    for name, node in ("a", "H100-0"), ("b", "H100-1"):
        paper.submit(name)
        [pod] = paper.pods(name)
        paper.put(POD, pod | {"spec": pod["spec"] | {"nodeName": node}})
    paper.submit("wide", gpus=2)
    assert paper.run(3) == [dict.fromkeys(["a", "b", "wide"], "H100")] * 3
    assert paper.starts["wide"] == 1


def test_a_gang_that_finds_no_place_leaves_its_turn_to_others():
    """The ordinary gangs leave two GPUs, but on two nodes."""
    paper = Paper(H100=[3, 3])
    paper.submit("ordinary", pods=2, gpus=2, time_share="false")
    paper.settle()
    paper.submit("wide", gpus=2)
    paper.submit("huge", pods=3)
    paper.submit("small")
    assert paper.run(4) == [{"ordinary": "H100", "small": "H100"}] * 4
    assert "no place was found for it on H100" in paper.holds["wide"]
    assert "has 3 GPUs to share" in paper.holds["huge"]
    assert paper.starts["small"] == 1


def test_new_pods_wait_until_the_old_ones_have_saved():
    paper = Paper(H100=[1], A100=[1])
    paper.submit("a", throughput="H100=9,A100=1")
    paper.submit("b", throughput="H100=9,A100=1")
    paper.lingering = {"a", "b"}
    assert paper.run(2)[1] == {}  # they swap types
    assert paper.holds["a"] == paper.holds["b"] == "its last pods may still be saving"


def test_a_disruption_budget_keeps_the_whole_gang_running():
    paper = Paper(H100=[2])
    paper.submit("a", pods=2)
    paper.submit("b", pods=2)
    paper.protected = {"a"}
    assert paper.run(3) == [{"a": "H100"}] * 3
    assert len(paper.events) == 1 and "keeps its lease" in paper.events[0]
    paper.protected = set()
    assert paper.run(3) == [{"b": "H100"}] * 3


def test_a_gang_that_is_finishing_gets_one_more_round():
    paper = Paper(H100=[2])
    paper.submit("a", pods=2)
    paper.submit("b", pods=2)
    paper.run(1)
    paper.put(POD, paper.pods("a")[0] | {"status": {"phase": "Succeeded"}})
    assert paper.run(2) == [{"a": "H100"}, {"b": "H100"}]


def test_a_new_job_of_an_old_name_begins_afresh():
    paper = Paper(H100=[1])
    paper.submit("a", rates={"H100": 5})
    paper.run(2)
    paper.remove("a")
    paper.submit("a")
    paper.settle()
    assert paper.tenant("a")["measured"] == paper.tenant("a")["received"] == {}
    paper.remove("a")
    paper.settle()
    assert paper.journal.sharing["tenants"] == {}


def test_selectors_and_gpus_without_a_model_are_heeded():
    paper = Paper(H100=[1], plain=[1], A100=[1])
    paper.submit("a", spec={"nodeSelector": {"kubernetes.io/hostname": "plain-0"}})
    paper.submit("b", gpu_models="A100")
    paper.submit("c", throughput="B200=1")
    turns = {turn for one in paper.run(4) for turn in one.items()}
    assert turns == {("a", "plain"), ("b", "A100")}
    assert "names none of the models that it can use" in paper.holds["c"]


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"time_share": "yes"}, "time-share must be true or false"),
        ({"weight": "nan"}, "weight must be a number from 0.001 to 1000"),
        ({"steps": "0"}, "steps must be a number from 1"),
        ({"deadline": "soon"}, 'deadline: "soon" is not a duration'),
    ],
)
def test_a_mistyped_annotation_holds_its_gang_alone(stated, words):
    paper = Paper(H100=[2])
    paper.submit("bad", **stated)
    paper.submit("good")
    assert paper.settle() == {"good": "H100"}
    assert words in paper.holds["bad"]


def test_gangs_beyond_the_limit_wait_until_others_have_left(monkeypatch):
    monkeypatch.setattr(shared_gangs, "MAX_PODS", 2)
    paper = Paper(H100=[4])
    paper.submit("a", pods=2)
    paper.submit("b")
    assert paper.settle() == {"a": "H100"} and "at most 2,000 gangs" in paper.holds["b"]
    paper.remove("a")
    assert paper.settle() == {"b": "H100"}


@pytest.mark.parametrize(
    "owners", [[], [{"kind": "ReplicaSet", "name": "r", "uid": "r", "controller": True}]]
)
def test_pods_that_would_not_come_back_as_the_same_gang_are_never_evicted(owners):
    paper = Paper(H100=[1])
    paper.submit("bare")
    [pod] = paper.pods("bare")
    paper.put(POD, pod | {"metadata": pod["metadata"] | {"ownerReferences": owners}})
    paper.settle()
    paper.submit("other")
    assert paper.run(3) == [{"bare": "H100"}] * 3
    assert "is not time-shared, because" in paper.events[0]


def test_a_policy_that_fails_stops_nobody(caplog):
    paper = crowded()
    [before] = paper.run(1)
    paper.settings = replace(paper.settings, name="broken", policy=Policy(lambda model: 1 / 0))
    paper.restart()
    assert paper.run(2) == [before] * 2
    assert "the policy failed" in caplog.text


def test_the_first_version_of_the_state_opens_whole_and_a_later_one_is_refused():
    fields = json.loads((Path(__file__).parents[3] / "fixtures/v1/sharing.json").read_text())
    again = stored(restored(fields))
    assert all(one.items() <= again["tenants"][name].items() for name, one in fields["tenants"].items())
    assert again["books"]["accounts"] == fields["books"]["accounts"] != []
    with pytest.raises(InputError, match=r"journal.*version"):
        restored(fields | {"version": 2})
