import pytest

from closeknit import InputError
from closeknit.ask import past_savings
from tests.ask.snapshots import snapshot, trace_file

HEADER = "JobID|Submit|Eligible|Start|Elapsed|Timelimit|NNodes|NodeList|AllocTRES|Account"
CLUSTER = snapshot(options={"slowdown": 0.1})


def sacct(folder, nodes="a[1-2],b[1-2]"):
    """One job of 32 GPUs. It was held until 01:00, started at 03:00, and ran for 11 h over both leaves."""
    times = "|".join(f"2026-11-01T0{hour}:00:00" for hour in (0, 1, 3))
    return trace_file(folder, [f"7|{times}|11:00:00|12:00:00|4|{nodes}|gres/gpu=32,node=4|vision"], HEADER)


def test_the_recorded_run_is_as_it_was_and_its_slowdown_is_not_charged_again(tmp_path):
    """In one leaf it would have run for 10 h."""
    answer = past_savings(CLUSTER, sacct(tmp_path))
    found = [(run.name, run.mean_wait_hours, run.gpu_hours, run.excess_hops) for run in answer.runs]
    assert found == [("as it happened", 2, 352, 2), ("slurm", 0, 320, 0), ("solver", 0, 320, 0)]
    wait = next(one for one in answer.savings if one.figure == "meanWaitHours")
    assert (wait.saved, wait.model_error, wait.trusted) == (0, -2, False)


@pytest.mark.parametrize("nodes", ["", "gone[1-4]", "a[1-2],b+"])
@pytest.mark.filterwarnings("ignore:.*no list of the cluster's nodes")
def test_without_usable_node_lists_the_recorded_hops_are_not_known(tmp_path, nodes):
    answer = past_savings(CLUSTER, sacct(tmp_path, nodes))
    assert answer.runs[0].excess_hops is None and "cannot be checked" in answer.summary


def test_a_plain_trace_may_have_starts_too(tmp_path):
    trace = trace_file(
        tmp_path, ['j,0,1h,2,8,30m,"a1,b1"'], "name,arrival,duration,replicas,gpus,start,nodeList"
    )
    happened = past_savings(CLUSTER, trace).runs[0]
    assert (happened.mean_wait_hours, happened.excess_hops) == (0.5, 2)


def test_a_trace_without_starts_is_refused(tmp_path):
    with pytest.raises(InputError, match="trace: does not say when each job started"):
        past_savings(CLUSTER, trace_file(tmp_path, ["j,0,1h,1,8,"]))
