"""A failed job's hold and the cluster's spares, as `simulate --faults` replays them."""

import json

import pytest

from tests.solver.rounds import cluster

HEADER = "name,arrival,duration,replicas,gpus,priority\n"


@pytest.fixture
def lost(closeknit, tmp_path):
    """`big` has three of four nodes, and after 2h15 loses one for good, with 15 minutes of work."""

    def lost(jobs, *flags):
        faults = "node,start,end\nl0n0,135m,\n"
        files = {
            "cluster": json.dumps(cluster(4)),
            "trace": f"{HEADER}big,0,10h,3,8,0\n{jobs}",
            "faults": faults,
        }
        for flag, text in files.items():
            (tmp_path / flag).write_text(text)
            flags += f"--{flag}", tmp_path / flag
        done = closeknit("simulate", "--placer=solver", "--startup-time=15m", "-o", "json", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["lostGpuHours"]

    return lost


def test_a_hold_keeps_a_failed_jobs_nodes_from_a_rival(lost):
    """Without it, the rival takes two of the three nodes for five hours."""
    rival = "rival,1h,5h,2,8,1\n"
    assert (lost(rival), lost(rival, "--restart-hold=0")) == (24 * 0.5, 24 * 5.5)


def test_a_spare_is_there_when_a_node_fails(lost):
    """Without it, the small job has the fourth node until 6h."""
    small = "small,1h,5h,1,8,0\n"
    assert (lost(small, "--spares=leaf=1"), lost(small)) == (24 * 0.5, 24 * 4.25)


@pytest.mark.parametrize(("asked", "words"), [("rack=1", 'no level "rack"'), ("some", "must be a number")])
def test_spares_that_cannot_be_had_are_refused(closeknit, tmp_path, asked, words):
    (tmp_path / "cluster").write_text(json.dumps(cluster(4)))
    done = closeknit("simulate", "-c", tmp_path / "cluster", "--synthetic=llm", "--spares", asked)
    assert done.returncode and "--spares" in done.stderr and words in done.stderr
