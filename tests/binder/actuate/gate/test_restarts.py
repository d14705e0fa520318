"""In gate mode too, a gang that restarts gets its nodes back."""

from closeknit.kube.client.resources import JOBS
from closeknit.kube.client.writing import patch
from deploy.local.control_plane import until
from deploy.local.objects import plain_job


def test_a_job_that_is_suspended_and_resumed_as_kueue_does_returns_to_its_nodes(world):
    def suspend(suspended):
        patch(world.api, JOBS, world.get(JOBS, "big"), {"spec": {"suspend": suspended}})

    world.nodes(4, 1)
    world.steering()
    world.submit(plain_job("big", 4))
    assert world.bound("big", 4) == ["a0", "a1", "a2", "a3"]
    world.submit(plain_job("small", 2))
    world.set_ready("a1", "Unknown")
    suspend(True)
    world.told("small", "held for default/big")
    until(lambda: not world.pods("big"), "its pods to go")
    suspend(False)
    assert world.bound("big", 4) == ["a0", "b0", "a2", "a3"]
    assert not world.pins("small")
