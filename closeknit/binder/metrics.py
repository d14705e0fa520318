"""What the binder counts."""

from closeknit.kube.health import Health


class Metrics(Health):
    def __init__(self) -> None:
        super().__init__()
        self.leader = self.gauge("leader", "1 while this binder holds the lease.")
        self.waiting = self.gauge("waiting_gangs", "Gangs that wait.")
        self.partial = self.gauge("partly_bound_gangs", "Gangs whose binding was broken off.")
        self.broken = self.gauge("broken_gangs", "Gangs that have lost a member, and hold their other nodes.")
        self.holding = self.gauge("held_gangs", "Gangs whose places are held until they can be bound.")
        self.rounds = self.counter("rounds", "Solves, by the plan's status.", "status")
        self.commits = self.counter("commits", "Attempts to bind a gang, by how they ended.", "outcome")
        self.bound = self.counter("bound_pods", "Pods bound.")
        self.evicted = self.counter("evicted_pods", "Pods evicted, by cause.", "cause")
        self.leases = self.counter("leases", "Time-shared gangs at the end of a round, by fate.", "outcome")
        self.ignored_reports = self.counter("ignored_reports", "Reports of throughput that made no sense.")
        self.errors = self.counter("errors", "Passes of the loop that ended in an error.")
        self.shadow_gangs = self.counter("shadow_gangs", "Gangs compared by --shadow.")
        self.shadow_hops = self.counter("shadow_hops", "Their hops, as placed and as planned.", "by")
        self.shadow_locality = self.counter("shadow_locality", "Their locality points, where known.", "by")
        self.solve = self.histogram("solve_seconds", "Time of a solve.", 0.01, 0.03, 0.1, 0.3, 1, 2, 5)
        self.wait = self.histogram("gang_wait_seconds", "Wait until bound.", 1, 10, 60, 600, 3600, 86400)
