import time

import pytest

from closeknit.kube.election import LeaderElector, LeaseLostError
from deploy.local.control_plane import until


def rivals(control_plane, name, seconds):
    return [LeaderElector(control_plane.api, "default", name, seconds) for _ in range(2)]


def test_a_lease_is_held_by_one_and_handed_over_at_once(control_plane):
    first, second = rivals(control_plane, "handed-over", 600)
    assert first.try_acquire()
    with first.leading():
        first.check()
        assert not second.try_acquire()
        assert second.holder == first.identity
        with pytest.raises(LeaseLostError):
            second.check()
    assert second.try_acquire()
    with pytest.raises(LeaseLostError):
        first.check()


def test_a_silent_leader_stops_writing_before_it_is_replaced(control_plane):
    first, second = rivals(control_plane, "expired", 1)
    assert first.try_acquire()
    began = time.monotonic()
    until(second.try_acquire)
    assert time.monotonic() - began >= 1
    with pytest.raises(LeaseLostError):
        first.check()
