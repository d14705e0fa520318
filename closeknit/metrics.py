"""Prometheus metrics for the long-running commands."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Instruments:
    """Those of one command, with the process's own. Every name begins with `closeknit_`."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "closeknit", registry=self.registry)

    def gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, "closeknit", registry=self.registry)

    def histogram(self, name: str, meaning: str, *buckets: float, labels: tuple[str, ...] = ()) -> Histogram:
        return Histogram(name, meaning, labels, "closeknit", registry=self.registry, buckets=buckets)
