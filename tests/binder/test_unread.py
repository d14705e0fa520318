"""A kind that the cluster has, and that the binder may not read."""

from deploy.local.objects import gang, job


def test_a_gang_waits_while_what_describes_it_cannot_be_read_and_others_do_not(world):
    world.nodes(3)
    proxy = world.proxy()
    proxy.before = lambda kind, path: 403 if path.startswith("/apis/batch/v1/") and "/jobs" in path else None
    world.submit(job("train", 2), gang("lone", 1))
    world.binder(proxy=proxy)
    world.bound("lone", 1)
    assert "Job" in world.told("train", "cannot be read")
    assert not world.places("train")
    proxy.before = lambda kind, path: None
    world.bound("train", 2)
