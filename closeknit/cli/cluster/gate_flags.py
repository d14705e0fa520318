"""The flags of `bind --mode gate`. It is imported only when the command runs."""

from dataclasses import dataclass
from pathlib import Path

from closeknit import defaults
from closeknit.binder.gate_mode import GateMode
from closeknit.binder.steering import Steering
from closeknit.binder.webhook.address import address_of
from closeknit.cli.flags import Number, Text, dashed, durations, refusal

_SHORTEST_TIMEOUT = 2


@dataclass(frozen=True)
class GateFlags:
    steer: Text
    gate_timeout: Text
    webhook_url: Text
    webhook_service: Text
    webhook_port: Number
    no_watchdog: bool

    def check(self, mode: str) -> None:
        if mode != "gate" and (stated := [name for name, value in vars(self).items() if value]):
            raise refusal("goes with --mode gate", dashed(stated[0]))
        if self._timeout() < _SHORTEST_TIMEOUT:
            raise refusal(f"must be at least {_SHORTEST_TIMEOUT}s", "--gate-timeout")

    def of(self, namespace: str, host: str, kubeconfig: Path | None, context: Text) -> GateMode:
        reaching = {"namespace": namespace, "kubeconfig": kubeconfig, "context": context}
        return GateMode(
            Steering(namespace, self.steer == "all", self._timeout()),
            address_of(host, self.webhook_port, self.webhook_url, self.webhook_service, namespace),
            None if self.no_watchdog else [f"--{flag}={value}" for flag, value in reaching.items() if value],
        )

    def _timeout(self) -> float:
        return durations(gate_timeout=self.gate_timeout).get("gate_timeout", defaults.GATE_TIMEOUT)
