"""What Prometheus sees. Every label has few values, and none comes from a caller."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily

from closeknit.api.messages import PlanQuality
from closeknit.api.pool.dispatch import WorkerPool

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 1, 1.1, 1.25, 1.5, 2, 5, 10, 30, 60, 120)


class ServiceMetrics:
    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self.registry = registry = CollectorRegistry()
        self._requests = Counter(
            "closeknit_requests", "Requests, by HTTP status.", ["route", "status"], registry=registry
        )
        self._latency = Histogram(
            "closeknit_request_duration_seconds",
            "From a request's first byte to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._plans = Counter("closeknit_plans", "Plans, by their status.", ["status"], registry=registry)
        self._gpu_gap = Histogram(
            "closeknit_plan_gpu_gap_ratio",
            "The part of the proven bound on GPUs that a plan does not start.",
            buckets=(0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25),
            registry=registry,
        )
        self._hop_gap = Histogram(
            "closeknit_plan_hop_gap",
            "A plan's excess hops above their proven bound.",
            buckets=(0, 2, 8, 32, 128, 512),
            registry=registry,
        )
        for name, meaning, value in [
            (
                "queue_depth",
                "Requests that wait for a worker or a turn.",
                lambda: pool.admitted - pool.working,
            ),
            ("workers_busy", "Workers that have a request.", lambda: pool.working),
            ("workers", "Workers that are up, the spare included.", lambda: pool.workers.loaded),
        ]:
            Gauge(f"closeknit_{name}", meaning, registry=registry).set_function(value)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> list[CounterMetricFamily]:
        meaning = "Workers that died or were killed."
        return [CounterMetricFamily("closeknit_workers_replaced", meaning, self._pool.workers.replaced)]

    def note_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._latency.labels(route).observe(seconds)

    def note_plan(self, quality: PlanQuality) -> None:
        self._plans.labels(quality.status).inc()
        if quality.gpu_gap is not None:
            self._gpu_gap.observe(quality.gpu_gap)
        if quality.hop_gap is not None:
            self._hop_gap.observe(quality.hop_gap)
