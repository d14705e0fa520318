"""A binder that steers by gates: its webhook, its actuator and its watchdog, put together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from closeknit.binder.actuate.gate.actuator import Gating
from closeknit.binder.context import LeaderContext
from closeknit.binder.fail_open.watchdog import hand_over, start_child
from closeknit.binder.metrics import Metrics
from closeknit.binder.settings import BinderSettings
from closeknit.binder.steering import Steering
from closeknit.binder.webhook.address import WebhookAddress
from closeknit.binder.webhook.registration import webhook
from closeknit.kube.client.connection import Api


@dataclass(frozen=True)
class GateMode:
    steering: Steering
    address: WebhookAddress
    watchdog: list[str] | None
    """The flags by which a child reaches the cluster. None if the watchdog runs elsewhere."""

    def actuator(self, leader: LeaderContext) -> Gating:
        """By itself, it places the pods that have the gate already."""
        return Gating(leader, self.steering)

    @contextmanager
    def running(
        self, connect: Callable[[], Api], settings: BinderSettings, metrics: Metrics
    ) -> Iterator[Callable[[LeaderContext], Gating]]:
        """Gives what makes the actuator of each spell as the leader."""
        with webhook(connect(), self.steering, self.address, metrics) as registration:
            child = None if self.watchdog is None else start_child(self.watchdog)

            def leading(leader: LeaderContext) -> Gating:
                registration.lead(leader.api.closed)
                return self.actuator(leader)

            yield leading
        if child:
            hand_over(connect, settings, child)
