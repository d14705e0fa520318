import pytest

from closeknit.binder import heartbeat
from closeknit.binder.heartbeat import Heartbeat, Pulse
from closeknit.kube.client.errors import ApiError


def test_it_has_stopped_only_after_a_whole_timeout_without_a_beat_or_an_outage(control_plane, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(
        heartbeat, "time", type("Clock", (), dict.fromkeys(("time", "monotonic"), lambda: clock[0]))
    )
    beating, pulse = Heartbeat(control_plane.api, 100), Pulse(control_plane.api)

    def has_stopped_at(moment):
        clock[0] = moment
        return pulse.has_stopped()

    def away(*_, **__):
        raise ApiError(0, "no answer")

    beating.beat()
    assert not has_stopped_at(0) and not has_stopped_at(99)
    beating.beat()
    assert not has_stopped_at(150) and not has_stopped_at(249)
    with monkeypatch.context() as outage, pytest.raises(ApiError):
        outage.setattr(heartbeat, "get", away)
        has_stopped_at(300)
    assert not has_stopped_at(399) and has_stopped_at(401)
