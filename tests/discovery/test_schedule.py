import pytest

from closeknit.discovery.schedule import NodeHealth, Schedule, Timing, in_order, job_for, node_for, state_of
from closeknit.kube.client.events import timestamp

CRON_JOB = {
    "metadata": {"namespace": "ns", "name": "d", "uid": "u"},
    "spec": {"jobTemplate": {"spec": {"template": {"spec": {}}}}},
}
UP = NodeHealth("boot", is_ready=True, is_open=True)


def starts(until, state_at=lambda now: "same", outcome="Complete", restart_at=None):
    """When and where Jobs start, if each ends at once."""
    timing = Timing(debounce=10, refresh=1000, retry=20)
    schedule, jobs, found = Schedule(timing), [], []
    for now in range(until):
        schedule = Schedule(timing) if now == restart_at else schedule
        runs = in_order(jobs[-3:])
        if schedule.due(state_at(now), runs, now):
            node = node_for(dict.fromkeys("abc", UP), runs)
            jobs.append(job_for(CRON_JOB, node, state_at(now), runs))
            jobs[-1]["metadata"]["creationTimestamp"] = timestamp(now)
            jobs[-1]["status"] = {"conditions": [{"type": outcome, "status": "True"}] if outcome else []}
            schedule.started()
            found.append((now, node))
    assert len({job["metadata"]["name"] for job in jobs}) == len(jobs)
    return found


def test_a_still_cluster_is_discovered_once_and_then_only_to_refresh():
    assert starts(1500, restart_at=500) == [(10, "a"), (1010, "a")]


def test_a_burst_of_changes_is_one_job():
    assert starts(200, lambda now: str(min(max(now, 50), 70))) == [(10, "a"), (80, "a")]


def test_nodes_that_never_keep_still_do_not_put_it_off_for_ever():
    assert starts(250, str) == [(100, "a"), (201, "a")]


def test_a_node_that_flaps_and_returns_needs_no_job():
    assert starts(200, lambda now: str(50 < now < 55)) == [(10, "a")]


def test_after_failures_it_waits_ever_longer_and_tries_each_node():
    assert starts(200, outcome="Failed") == [(10, "a"), (30, "b"), (70, "c"), (150, "a")]


def test_one_job_runs_at_a_time():
    assert starts(2000, str, outcome=None) == [(100, "a")]


def test_only_a_ready_schedulable_node_is_chosen():
    hosts = {"a": NodeHealth("boot", False, True), "b": NodeHealth("boot", True, False)}
    assert (node_for(hosts, []), node_for(hosts | {"c": UP}, [])) == (None, "c")


@pytest.mark.parametrize(
    ("boot", "ready", "more", "counts"),
    [("1", "True", {"lastHeartbeatTime": "now"}, False), ("2", "True", {}, True), ("1", "Unknown", {}, True)],
)
def test_a_reboot_or_an_outage_is_a_change_and_a_heartbeat_is_not(boot, ready, more, counts):
    def state(boot, ready, more):
        status = {"nodeInfo": {"bootID": boot}, "conditions": [{"type": "Ready", "status": ready} | more]}
        return state_of({"a": NodeHealth.of({"metadata": {}, "status": status})}, CRON_JOB)

    assert (state(boot, ready, more) != state("1", "True", {})) == counts
