"""The metrics of each long-running command, as `/metrics` has them."""

from collections.abc import Iterator

from closeknit.api.http.metrics import ServiceMetrics
from closeknit.api.pool.dispatch import WorkerPool
from closeknit.api.settings import RequestLimits, ServiceSettings
from closeknit.binder.metrics import Metrics
from closeknit.discovery.controller import DiscoveryMetrics
from closeknit.metrics import Instruments
from manual.text import blocks, table

_TITLES = {"bind": "The binder", "serve": "The service", "discovery": "Discovery"}


def instruments() -> dict[str, Instruments]:
    service = ServiceMetrics(WorkerPool(ServiceSettings(1, 1, RequestLimits(1, 1, 1))))
    return {"bind": Metrics(), "serve": service, "discovery": DiscoveryMetrics()}


def families(made: Instruments) -> Iterator[tuple[str, str, str]]:
    """The name with its labels, the type and the meaning of each. Only its collector knows the labels."""
    for collector in made.registry._collector_to_names:
        labels = ",".join(getattr(collector, "_labelnames", ()))
        for family in collector.collect():
            if family.name.startswith("closeknit_"):
                name = family.name + "_total" * (family.type == "counter") + f"{{{labels}}}" * bool(labels)
                yield name, family.type, family.documentation


def page() -> str:
    parts = ["# Metrics", "Each process serves its own at `/metrics`, with these descriptions."]
    for owner, made in instruments().items():
        rows = [(f"`{name}`", *rest) for name, *rest in families(made)]
        parts += [f"## {_TITLES[owner]}", table(("metric", "type", "meaning"), rows)]
    return blocks(*parts)
