"""Rounds of 360 s, on traces that can be followed by hand."""

import pytest
from pytest import approx

from closeknit import InputError, Round, compare_policies


def ends(outcome):
    return [record.end for record in outcome.records]


def cluster(*nodes, **more):
    listed = [
        {"name": f"n{at}", "gpus": {"count": gpus, "model": "Maker-A-80GB"}} for at, gpus in enumerate(nodes)
    ]
    return Round.parse({"nodes": listed, **more})


def test_fifo_and_its_figures(replay):
    """Half of the GPU would take each 1,440 s. The second has 1.5 jobs about it on average."""
    outcome = replay((720,), (720, 0, 1, 1.5), prices="a=10")
    figures = outcome.figures
    assert ends(outcome) == [720, 1440] and figures.utilization == 1
    assert (figures.avg_jct_hours, figures.makespan_hours, figures.total_cost) == approx((0.3, 0.4, 4))
    assert [fate.rho for fate in outcome.fates] == approx([0.5, 1440 / 1080])
    assert (figures.deadlines, figures.missed_deadlines) == (1, 1)
    assert (figures.extended_leases, figures.leases) == (2, 2)


def test_fair_jobs_take_turns_and_lose_their_leases(replay):
    outcome = replay((720,), (720,), policy="max_min_fairness")
    assert ends(outcome) == [1080, 1440] and outcome.figures.extended_leases == 0
    assert [span[:2] for span in outcome.lanes[0]] == [(0, 360), (720, 1080)]


def test_a_pair_counts_and_pays_once_except_in_gavel(replay):
    ours, gavels = (
        replay((576,), (576,), policy="fifo_packed", prices="a=10", gavel_compatible=c) for c in (0, 1)
    )
    assert ends(ours) == [720, 720] and ours.figures.utilization == 1
    assert (ours.figures.total_cost, gavels.figures.total_cost) == approx((2, 4))


def test_in_gavel_a_newcomer_holds_a_free_gpu_until_the_next_solve(replay):
    jobs, study = [(7200, 1), (360, 361)], {"cluster": "a=2", "policy": "max_min_fairness"}
    assert ends(replay(*jobs, **study))[1] == 721
    assert ends(replay(*jobs, **study, gavel_compatible=True))[1] == 1 + 6 * 360 + 360


def test_in_gavel_an_idle_gap_counts_as_work(replay):
    jobs = (360,), (360, 6840)
    assert [replay(*jobs, gavel_compatible=c).figures.utilization for c in (False, True)] == approx([0.1, 1])


def test_in_gavel_a_job_can_wait_on_an_empty_cluster(replay):
    jobs = (100, 1), (100, 500), (100, 50_000)
    assert [ends(replay(*jobs, gavel_compatible=c))[1] for c in (False, True)] == [600, 50_100]


def test_a_wide_job_with_fewer_steps_than_gpus_finishes(replay):
    assert ends(replay((1, 0, 4), cluster="a=4")) == [0.25]


def test_a_window_measures_its_jobs_and_ends_the_run(replay):
    figures = replay((360,), (360,), (360,), (99_999,), window_start=1, window_end=3).figures
    assert (figures.jobs, figures.avg_jct_hours, figures.makespan_hours) == approx((2, 0.25, 0.3))


@pytest.mark.parametrize("placer", ["solver", "best-fit"])
def test_a_job_that_spans_nodes_runs_at_its_unconsolidated_rate(replay, placer):
    whole, spread = (
        replay((1440, 0, 4), cluster=nodes, placer=placer) for nodes in (cluster(2, 4), cluster(2, 2))
    )
    assert (ends(whole), whole.figures.spread_share) == ([360], 0)
    assert (ends(spread), spread.figures.spread_share, spread.figures.hops) == ([1440], 1, 2)


def test_a_lease_ends_where_that_keeps_another_job_whole(replay):
    """Two short jobs leave a GPU free on each node, whichever way the four were placed."""
    for lengths in ((360, 3600, 360, 3600), (360, 360, 3600, 3600), (360, 3600, 3600, 360)):
        outcome = replay(*((steps,) for steps in lengths), (720, 0, 2), cluster=cluster(2, 2))
        assert ends(outcome)[-1] == 720


def test_gpus_that_do_not_fill_a_server_are_kept(replay):
    assert ends(replay(*[(360,)] * 3, cluster="a=3", num_gpus_per_server=2)) == [360] * 3


def test_nodes_that_take_no_pods_are_left_out_aloud(replay):
    taints = [[{"key": "nvidia.com/gpu"}], [{"key": "broken"}]]
    nodes = [
        {"name": f"n{at}", "gpus": {"count": 1, "model": "a"}, "taints": t} for at, t in enumerate(taints)
    ]
    with pytest.warns(UserWarning, match="left out 1 cordoned or tainted node: n1"):
        assert ends(replay((360,), (360,), cluster=Round.parse({"nodes": nodes}))) == [360, 720]


def test_a_policy_gets_neither_down_nodes_nor_held_room(replay):
    nodes = [{"name": f"n{at}", "gpus": {"count": 1, "model": "a"}, "down": at == 2} for at in range(3)]
    pod = {"role": "w", "index": 0, "node": "n0"}
    held = {"name": "g", "roles": [{"name": "w", "gpus": 1}], "placement": [pod]}
    cluster = Round.parse({"nodes": nodes, "heldRoom": [held], "evictionAllowance": {"perHour": 1}})
    with (
        pytest.warns(UserWarning, match="left out 1 .* node: n2"),
        pytest.warns(UserWarning, match="without its held room and eviction allowance"),
    ):
        assert ends(replay(*[(360,)] * 3, cluster=cluster)) == [360, 360, 720]


def test_a_trace_of_run_times_runs_on_the_models_that_it_accepts(tmp_path):
    (tmp_path / "t.csv").write_text(
        "name,arrival,duration,replicas,gpus,gpuModels\nx,0,720,2,1,H100\ny,0,360,1,1,H100\n"
    )
    rows = compare_policies(trace=tmp_path / "t.csv", cluster="h100=2,a100=8").jobs()
    assert [(row["job"], row["end"]) for row in rows] == [("x", 720), ("y", 1080)]


@pytest.mark.parametrize(
    ("job", "study", "cause"),
    [
        ((1, 0, 3), {"cluster": "a=4"}, 'job type "m" has no throughput on 3 GPUs'),
        ((1, 0, 2), {"cluster": "b=4"}, 'job type "m" has no throughput on b'),
        ((1, 0, 4), {"cluster": "a=2,b=8"}, "needs 4 GPUs of one type"),
        ((1, 0, 2), {"cluster": "a=2", "policy": "allox"}, "only for jobs of one"),
        ((10**12,), {}, "more than the limit of ten years"),
        ((1, 0, 4), {"cluster": cluster(2, 2, levels=["pod"], boundary="pod")}, "fits nowhere"),
    ],
)
def test_a_job_that_cannot_run_is_an_error_at_its_line(replay, job, study, cause):
    with pytest.raises(InputError, match=rf"t\.trace:2: job 1: .*{cause}"):
        replay((1,), job, **study)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"policy": "fiffo"}, 'policy: no policy "fiffo". Did you mean "fifo"'),
        ({"cluster": "c=1"}, 'cluster: the throughputs have no GPU type "c"'),
        ({"cluster": "4:0"}, "cluster: must be like"),
        ({"cluster": "a=1.5"}, "cluster: the a GPUs must be a whole number"),
        ({"cluster": "0:0:0"}, "cluster: has no GPUs"),
        ({"cluster": "a=1,b=1", "prices": "a=1"}, "prices: needs a price for b"),
        ({"window_start": 1}, "window_start: the trace's jobs are 0 to 0"),
        ({"window_end": 2}, "window_end: must be above"),
        ({"load": "high"}, "load: must be a share"),
        ({"placer": "solver"}, "placer: needs nodes"),
        ({"time_per_iteration": 0}, "time_per_iteration: must be from 1"),
        ({"synthetic": "multi"}, "synthetic: stands in for a trace"),
    ],
)
def test_bad_settings_are_named(replay, study, message):
    with pytest.raises(InputError, match=f"^{message}"):
        replay((1,), **study)


def test_a_load_scales_the_arrivals(replay):
    jobs = (900, 50), (900, 60)
    assert [replay(*jobs, load=load).records[1].arrival for load in ("50%", 2, "4/h")] == [3600, 900, 900]
