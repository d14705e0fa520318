"""A user's own placer, on two leaves of two nodes: l0n0, l0n1, l1n0 and l1n1 are the nodes 0 to 3."""

from contextlib import suppress
from functools import partial

import numpy as np
import pytest

import closeknit
from closeknit import InputError, placers
from tests.solver.rounds import cluster, round_of

HEADER = "name,arrival,duration,replicas,gpus"
LEAVES = cluster(2, 2)


def first_fit(job, room):
    for home in room.homes:
        nodes = []
        for node in home:
            nodes += [node] * min(room.slots[node], job.pods - len(nodes))
        if len(nodes) == job.pods:
            return nodes
    return None


@pytest.fixture
def simulate(tmp_path):
    def simulate(placer, jobs, columns="", nodes=LEAVES, **flags):
        (tmp_path / "jobs.csv").write_text("\n".join([HEADER + columns, *jobs.split()]))
        return closeknit.simulate(round_of(nodes), trace=tmp_path / "jobs.csv", placer=placer, **flags)

    return simulate


def starts(results):
    return {job["job"]: job["start"] for job in results.jobs()}


def with_node(number, **fields):
    nodes = [node | fields if at == number else node for at, node in enumerate(LEAVES["nodes"])]
    return LEAVES | {"nodes": nodes}


def test_it_sees_the_job_and_the_room(simulate):
    seen = {}

    def watching(job, room):
        seen[job.name] = job, room.slots.tolist(), room.slots_in("leaf").tolist(), room.free_gpus.tolist()
        assert (room.levels, room.domains("leaf"), room.names[2]) == (
            ("leaf", "node"),
            ((0, 1), (2, 3)),
            "l1n0",
        )
        return first_fit(job, room)

    simulate(watching, "a,0,60,1,6,,, b,10,60,4,2,leaf,2,90", ",required,priority,estimate")
    job = placers.PendingJob(name="b", pods=4, gpus_per_pod=2, required="leaf", priority=2, estimate=90)
    assert seen["b"] == (job, [1, 4, 4, 4], [5, 8], [2, 8, 8, 8])


def test_a_first_fit_keeps_required_levels_and_gpu_models(simulate):
    """Node 1 has other GPUs, so the pair that needs a leaf takes the second, and the other pair waits."""
    nodes = with_node(1, gpus={"count": 8, "model": "A100"})
    results = simulate(first_fit, "a,0,60,2,8,leaf b,0,60,2,8,", ",required", nodes, slowdown=0)
    assert starts(results) == {"a": 0, "b": 60}


@pytest.mark.parametrize(
    ("name", "function"),
    [("best-fit", placers.best_fit), ("ip-sort", placers.ip_sort), ("node-score", placers.node_score)],
)
def test_a_baseline_is_such_a_function_and_passes_the_verifier(name, function):
    flags = {"synthetic": "llm", "jobs": 40, "load": 2, "fail_every": "3d"}
    jobs = closeknit.simulate(round_of(cluster(*[4] * 8)), placer=[name, function], **flags).jobs()
    assert any(job["restarts"] for job in jobs) and any(job["waited"] for job in jobs)
    assert [job | {"placer": name} for job in jobs[40:]] == jobs[:40]


@pytest.mark.parametrize(
    ("answer", "setting", "message"),
    [
        ([1, 2], {}, '"levels": it spans 2 domains of leaf'),
        ([2, 2], {}, '"devices": worker-1 gets 0 GPUs, and asks for 8. Node 2 (l1n0) gets 2 pods, and has 1'),
        ([0, 1], {}, '"devices": worker-0 gets 7 GPUs'),
        ([0], {}, '"whole": it returns 1 node for 2 pods'),
        (
            [4, 5],
            {"nodes": cluster(2, 2, 2) | {"maintenance": [{"nodes": "l2n0", "startsIn": 100}]}},
            '"maint',
        ),
        ([0, 1], {"nodes": with_node(1, unschedulable=True)}, '"usable": worker is on l0n1'),
        (
            [0, 1],
            {"nodes": with_node(1, taints=[{"key": "spot"}])},
            '"taints": worker does not tolerate spot',
        ),
        ([0, 1], {"nodes": LEAVES | {"maintenance": [{"nodes": "l0n1", "duration": 99}]}}, '"usable"'),
        ([2, 4], {}, "there is no node 4. They are numbered from 0 to 3"),
        ([2, -1], {}, "there is no node -1"),
        (["l1n0", "l1n7"], {}, 'there is no node "l1n7"'),
        ([2, 3.0], {}, "a node must be a whole number or a name, not 3.0"),
        ({2, 3}, {}, "it must return a list with a node for each pod, or None, not {2, 3}"),
        (False, {}, "or None, not False"),
    ],
)
def test_a_bad_answer_names_the_placer_the_job_the_time_and_the_rule(simulate, answer, setting, message):
    mine = {"mine": lambda job, room: [0] if job.name == "first" else answer}
    with pytest.raises(InputError) as caught:
        simulate(mine, "first,0,1h,1,1, pair,90,60,2,8,leaf", ",required", **setting)
    assert str(caught.value).startswith('placer "mine", for job "pair" at 1m30s: ')
    assert message in str(caught.value) and caught.value.code == "invalidPlan"


def test_what_runs_on_a_node_counts_against_its_resources(simulate):
    with pytest.raises(InputError, match='"resources": worker-0 brings l0n0 to 80 of its 64 cpu'):
        simulate(lambda job, room: [0], "a,0,60,1,1,40 b,0,60,1,1,40", ",cpu")


@pytest.mark.parametrize("answer", [("l1n0", "l1n1"), np.array([2, 3]), range(2, 4)])
def test_names_arrays_and_ranges_serve(simulate, answer):
    assert simulate(lambda job, room: answer, "a,0,60,2,8").figures()[0]["excessHops"] == 0


def test_an_exception_is_at_the_users_line(simulate):
    def broken(job, room):
        return np.zeros(3).reshape(2, 2)

    with pytest.raises(InputError, match='placer "broken", for job "a" at 0s: ValueError') as caught:
        simulate(broken, "a,0,60,1,8")
    assert __file__.endswith(caught.value.file) and caught.value.line == broken.__code__.co_firstlineno + 1


def test_what_it_is_given_cannot_corrupt_the_replay(simulate):
    def vandal(job, room):
        nodes = first_fit(job, room)
        arrays = room.slots, room.gpus, room.free_gpus, room.by_address
        for array in (*arrays, room.slots_in("leaf"), room.domain_of("leaf"), room.parent_of("node")):
            with suppress(ValueError):
                array.setflags(write=True)
                array[:] = 0
        object.__setattr__(job, "pods", 99)
        return nodes

    jobs = "a,0,60,2,8,leaf b,0,60,2,8,leaf c,0,60,2,8,leaf"
    assert starts(simulate(vandal, jobs, ",required")) == {"a": 0, "b": 0, "c": 60}


def test_a_declined_job_is_offered_again_and_holds_up_no_other(simulate):
    def late(job, room):
        return None if job.name == "a" and job.waited < 3600 else first_fit(job, room)

    assert starts(simulate(late, "a,0,60,1,8 b,0,60,1,8")) == {"a": 3600, "b": 0}


def test_the_replay_keeps_a_queues_limit_for_it(simulate):
    nodes = LEAVES | {"queues": [{"name": "q", "limit": 8}]}
    assert starts(simulate(first_fit, "a,0,60,1,8,q b,0,60,1,8,q", ",queue", nodes)) == {"a": 0, "b": 60}


def test_one_that_never_places_has_no_times_and_cannot_win(simulate):
    results = simulate({"idle": lambda job, room: None, "kueue": "best-fit"}, "a,0,1h,1,8 b,0,1h,1,8")
    figures = [(row["placer"], row["finishedJobs"], row["avgJctHours"]) for row in results.figures()]
    assert figures == [("idle", 0, None), ("kueue", 2, 1)]
    assert "kueue wins: it finishes 2 more jobs than idle" in str(results) and "not known" in str(results)


def test_each_function_gets_a_name_of_its_own(simulate):
    def slurm(job, room):
        return [0]

    stated = [lambda job, room: [0], lambda job, room: [1], slurm, partial(first_fit), "slurm"]
    names = [row["placer"] for row in simulate(stated, "a,0,60,1,8").figures()]
    assert names == ["lambda", "lambda 2", "slurm 2", "first_fit", "slurm"]
    with pytest.raises(InputError, match='placer: "lambda" must be a function of two arguments'):
        simulate(lambda job: None, "a,0,60,1,8")
