"""What the binder counts."""

import time
from collections import Counter
from threading import Lock

from closeknit.binder.board.board import Board
from closeknit.binder.board.overview import Overview
from closeknit.kube.health import Health, HttpAnswer

_USUAL_REASONS = ("capacity", "topology", "quota", "reservation", "evictions", "hold")
"""They have a series even while nobody waits."""
_EVICTED = (
    "Pods evicted, by cause: planned by a round, node_gone, released from a gang that is not whole, "
    "or by the policy that shares time."
)
_GPUS = (
    "Each GPU once: used; held for pods that have yet to start or restart, or as a spare; "
    "idle and reserved for a waiting gang; free; or on a node that is out_of_service."
)
_QUEUE_GPUS = "A queue's used GPUs, demand, fair_share and quota. Kueue reports its own queues."
_WAITING = "Gangs that wait, by the plan's reason. One that fits is placed, and has yet to start."


class Metrics(Health):
    def __init__(self) -> None:
        super().__init__()
        self.board, self._scraping = Board(), Lock()
        self.gauge("ready", "1 while /readyz passes.").set_function(lambda: self.ready)
        self.leader = self.gauge("leader", "1 while this binder holds the lease.")
        self.waiting = self.gauge("waiting_gangs", "Gangs that wait.")
        self.partial = self.gauge("partly_bound_gangs", "Gangs whose binding was broken off.")
        self.broken = self.gauge("broken_gangs", "Gangs that have lost a member, and hold their other nodes.")
        self.holding = self.gauge("held_gangs", "Gangs whose places are held until they can be bound.")
        self.rounds = self.counter("rounds", "Solves, by the plan's status.", "status")
        meaning = "Attempts to bind a gang, by how they ended: bound, rolled_back or broken_off."
        self.commits = self.counter("commits", meaning, "outcome")
        self.bound = self.counter("bound_pods", "Pods bound.")
        self.let_go = self.counter("let_go_pods", "Gated pods that were left to kube-scheduler with no pin.")
        self.unreached = self.gauge("webhook_unreached", "1 while the API server cannot call the webhook.")
        self.evicted = self.counter("evicted_pods", _EVICTED, "cause")
        self.leases = self.counter("leases", "Time-shared gangs at the end of a round, by fate.", "outcome")
        self.ignored_reports = self.counter("ignored_reports", "Reports of throughput that made no sense.")
        self.errors = self.counter("errors", "Passes of the loop that ended in an error.")
        self.shadow_gangs = self.counter("shadow_gangs", "Gangs compared by --shadow.")
        self.shadow_hops = self.counter("shadow_hops", "Their hops, as placed by them and by us.", "by")
        self.shadow_locality = self.counter("shadow_locality", "Their locality points, where known.", "by")
        self.solve = self.histogram("solve_seconds", "Time of a solve.", 0.01, 0.03, 0.1, 0.3, 1, 2, 5)
        self.wait = self.histogram("gang_wait_seconds", "Wait until bound.", 1, 10, 60, 600, 3600, 86400)
        for counter, labels in (  # Prometheus would miss the first increase of a series that begins with it
            (self.commits, ("bound", "rolled_back", "broken_off")),
            (self.evicted, ("planned", "node_gone", "released", "policy")),
            (self.shadow_hops, ("them", "us")),
        ):
            for label in labels:
                counter.labels(label)
        self._from_the_board = (
            self.gauge("gpus", _GPUS, "state"),
            self.gauge("queue_gpus", _QUEUE_GPUS, "queue", "kind"),
            self.gauge("waiting_gangs_by_reason", _WAITING, "reason"),
            self.gauge("oldest_wait_seconds", "The longest wait of a gang that still waits.", "reason"),
            self.gauge("eviction_budget_pods", "The hourly limit of evictions, and what is left.", "kind"),
        )

    def answer(self, path: str) -> HttpAnswer:
        """The gauges of the cluster are worked out for a scrape, so that they slow no pass."""
        if path != "/metrics":
            return super().answer(path)
        with self._scraping:
            for gauge in self._from_the_board:
                gauge.clear()
            overview = self.board.overview
            self.waiting.set(len(overview.waiting) if overview else 0)
            if overview:
                self._measure(overview)
            return super().answer(path)

    def _measure(self, overview: Overview) -> None:
        gpus, queues, waiting, oldest, budget = self._from_the_board
        for state, count in overview.gpus.items():
            gpus.labels(state).set(count)
        for one in overview.queues:
            kinds = {"used": one.held, "demand": one.demand, "fair_share": one.fair_share, "quota": one.quota}
            for kind, amount in kinds.items():
                if amount is not None:
                    queues.labels(one.queue, kind).set(amount)
        now, counts = time.time(), Counter(one.reason for one in overview.waiting)
        since = {one.reason: one.since for one in reversed(overview.waiting)}
        for reason in {*_USUAL_REASONS, *counts}:
            waiting.labels(reason).set(counts[reason])
            oldest.labels(reason).set(max(0, now - since.get(reason, now)))
        budget.labels("limit").set(overview.allowance.per_hour)
        budget.labels("left").set(overview.allowance.pods)
