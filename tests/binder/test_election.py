import time

import pytest

from closeknit.binder.election import DeposedError, Election
from deploy.local.chart import Chart
from deploy.local.control_plane import until
from deploy.local.objects import gang


def rivals(control_plane, name, seconds):
    return [Election(control_plane.api, "default", name, seconds) for _ in range(2)]


def test_a_lease_is_held_by_one_and_handed_over_at_once(control_plane):
    first, second = rivals(control_plane, "handed-over", 600)
    assert first.stand()
    with first.leading():
        first.check()
        assert not second.stand()
        assert second.holder == first.identity
        with pytest.raises(DeposedError):
            second.check()
    assert second.stand()
    with pytest.raises(DeposedError):
        first.check()


def test_a_silent_leader_stops_writing_before_it_is_replaced(control_plane):
    first, second = rivals(control_plane, "expired", 1)
    assert first.stand()
    began = time.monotonic()
    until(second.stand)
    assert time.monotonic() - began >= 1
    with pytest.raises(DeposedError):
        first.check()


def test_a_scheduler_name_has_one_leader_in_whichever_namespace_its_binders_run(world):
    (elsewhere := Chart(world.plane.kubeconfig, "elsewhere")).install()
    world.nodes(2)
    first = world.binder()
    until(lambda: first.logged("leading"))
    second = world.binder(rendered=elsewhere.render(), namespace="elsewhere")
    assert until(lambda: second.logged("standing by"))[0]["leader"].endswith("of namespace closeknit")
    world.submit(gang("early", 1))
    world.bound("early", 1)
    assert not second.logged("leading")
    first.process.terminate()
    first.process.wait()
    world.submit(gang("late", 1))
    until(lambda: second.logged("bound"))
    assert [one["gang"] for one in second.logged("bound")] == ["default/late"]
