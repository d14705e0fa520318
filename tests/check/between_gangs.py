"""Samples of the rules between gangs. In each broken one, g is at fault."""

from tests.check.samples import H100_ON_B, cluster, evicting, gang, move, plan, preempt, queue

DB = {"app": "db"}
BY_DB = [{"selector": DB, "level": "leaf", "required": True}]
EVENLY = [{"selector": DB, "level": "leaf"}]
EXCLUSIVE = {"exclusive": "leaf"}
HIGH = gang("h", gpus=4, priority=1)
FOR_HIGH = evicting(preempt("g", "h"), h="a:0123")
MOVED_FOR_HIGH = evicting(move("g", "h", "b:0"), h="a:0123")
ELASTIC = {"replicas": 4, "minReplicas": 2, "preemptible": True, "on": "b:0 b:1 a:0 a:1"}
OVERDUE = {"replicas": 2, "on": "a:0", "waited": "10m", "ranFor": 0}
FOR_H = [{"gang": "h", "nodes": "a,b"}]


def victim(name="g", on="a:0", **fields):
    return gang(name, on=on, preemptible=True, **fields)


def movable(name="g", on="a:0", **fields):
    return gang(name, on=on, movable=True, **fields)


def owners(quota, *victims):
    """h is within the quota of its queue, and the victims' queue has this quota."""
    queues = [queue("ours", quota=4), queue("theirs", quota=quota)]
    theirs = [each | {"queue": "theirs", "priority": 9} for each in victims]
    return cluster(HIGH | {"queue": "ours"}, *theirs, queues=queues)


def in_queue(*gangs, nodes=None, **fields):
    """The gangs are in a child of the queue that has these fields."""
    queues = [queue("top", **fields), queue("q", parent="top")]
    return cluster(*(each | {"queue": "q"} for each in gangs), queues=queues, nodes=nodes)


BROKEN = {
    "whole": [
        (cluster(HIGH), FOR_HIGH, "no such gang"),
        (cluster(HIGH, gang()), FOR_HIGH, "holds no pod"),
        (cluster(HIGH, victim()), evicting(*[preempt("g", "h")] * 2, h="a:0123"), "evicted twice"),
        (cluster(HIGH, victim()), evicting(preempt("g", "h"), h="a:0123", g="b:0"), "placed and evicted"),
        (cluster(gang(**OVERDUE)), evicting(move("g", "g", "b:0")), "1 of its 2 pods"),
        (cluster(HIGH, movable()), evicting(move("g", "h", "z:0"), h="a:0123"), "no such node"),
    ],
    "affinity": [
        (cluster(gang("r", labels=DB, on="a:0"), gang(affinity=BY_DB)), plan(g="c:0"), "leaf s0/l1"),
        (cluster(gang(affinity=BY_DB)), plan(g="c:0"), "no gang that it selects"),
    ],
    "anti_affinity": [
        (cluster(gang("r", labels=DB), gang(antiAffinity=BY_DB)), plan(r="a:0", g="b:0"), "s0/l0 with r"),
        (cluster(gang("r", antiAffinity=BY_DB, on="a:0"), gang(labels=DB)), plan(g="b:0"), "r keeps it out"),
    ],
    "exclusive": [
        (cluster(gang("r", on="a:0"), gang(topology=EXCLUSIVE)), plan(g="b:0"), "with r"),
        (cluster(gang("r", topology=EXCLUSIVE, on="a:0"), gang()), plan(g="b:0"), "r keeps it out"),
    ],
    "spread": [
        (
            cluster(gang("r", labels=DB, on="a:0"), gang(labels=DB, spread=EVENLY)),
            plan(g="b:0"),
            "holds 2 selected pods and the emptiest 0",
        ),
    ],
    "flavors": [
        (
            cluster(gang() | {"flavors": [{"oneOf": [{"name": "spot", "nodeSelector": {"pay": "spot"}}]}]}),
            plan(g="a:0"),
            "is on a, which is not of its flavor spot",
        ),
    ],
    "limits": [
        (
            in_queue(gang(resources={"cpu": 2}), resources=[{"resource": "cpu", "limit": "1500m"}]),
            plan(g="a:0"),
            "top to 2 cpu, and the limit is 1.5",
        ),
        (in_queue(gang("r", on="a:0"), gang(), limit=1), plan(g="a:1"), "top to 2 GPUs, and the limit is 1"),
        (in_queue(gang(), limit={"A100": 0}), plan(g="a:0"), "1 A100 GPUs"),
        (in_queue(gang("r", on="a"), gang(gpuShare=0.5), quota=1), plan(g="a:1"), "not preemptible to 1.5"),
        (
            in_queue(gang(), quota={"A100": 4}, nodes=H100_ON_B),
            plan(g="b:0"),
            "H100 GPUs, and the quota is 0",
        ),
    ],
    "preemption": [
        (cluster(HIGH, gang(on="a:0")), FOR_HIGH, "not preemptible"),
        (cluster(HIGH, victim(priority=1)), FOR_HIGH, "no higher priority"),
        (cluster(HIGH, victim(ranFor=599)), FOR_HIGH, "run for 599 s, and minRuntime is 600 s"),
        (cluster(HIGH, victim(on="b:0")), FOR_HIGH, "gets no pod on a node that it leaves"),
        (cluster(victim()), evicting(preempt("g", "nobody")), "neither starts nor mends"),
        (cluster(victim()), evicting(preempt("g", "g")), "neither starts nor mends"),
        (
            cluster(victim(), gang("h", 2, minReplicas=1, priority=1, on="b:0")),
            evicting(preempt("g", "h"), h="- a:0"),
            "neither starts nor mends",
        ),
        (
            cluster(victim(), gang("h", priority=1), gang("top", priority=2)),
            evicting(preempt("g", "h"), h="a:0", top="a:1"),
            "leaves a to top",
        ),
        (cluster(HIGH, victim()), evicting(preempt("g", "h", "b"), h="a:0123"), "holds no w-0 on b"),
        (cluster(HIGH, gang(**ELASTIC)), evicting(preempt("g", "h", "- b a a"), h="a:0123"), "keeps 1 pods"),
        (
            cluster(gang("h", priority=1), gang(slices=[{"size": 2, "required": "leaf"}], **ELASTIC)),
            evicting(preempt("g", "h", "- - a"), h="a:0"),
            "part of the slice from w-2",
        ),
        (owners(1, victim()), FOR_HIGH, "theirs loses 1 GPUs, and borrows 0"),
        (
            owners(1, victim("f", "a:1"), victim()),
            evicting(preempt("f", "h"), preempt("g", "h"), h="a:0123"),
            "loses 2 GPUs, and borrows 1",
        ),
        (cluster(gang(replicas=3, on="a b", waited=600)), evicting(preempt("g", "g", "a")), "keeps some"),
    ],
    "moves": [
        (cluster(HIGH, gang(on="a:0")), MOVED_FOR_HIGH, "not movable"),
        (cluster(HIGH, movable(ranFor=1)), MOVED_FOR_HIGH, "minRuntime"),
        (cluster(HIGH, movable(on="c:0")), MOVED_FOR_HIGH, "neither h nor another gang"),
        (cluster(HIGH, movable(on="- a:0", replicas=2, minReplicas=1)), MOVED_FOR_HIGH, "same indexes"),
        (cluster(HIGH, movable(replicas=2)), evicting(move("g", "h", "b:0 b:1"), h="a:0123"), "it is broken"),
        (cluster(HIGH, movable(), options={"moveBudget": 0}), MOVED_FOR_HIGH, "moveBudget is 0"),
        (
            cluster(gang("h"), movable(on="a:01", gpus=2)),
            evicting(move("g", "h", "b:01"), h="a:0"),
            "moves 2 GPUs for gangs that get 1",
        ),
    ],
    "disruption": [
        (
            cluster(HIGH, movable(labels=DB), disruptionBudgets=[{"selector": DB, "pods": 0}]),
            MOVED_FOR_HIGH,
            "evicts 1 pods under disruptionBudgets[0]",
        ),
    ],
    "restarts": [
        (cluster(gang(), restarts=[{"gang": "h", "nodes": "a"}]), plan(g="a:0"), "a, which is held for h"),
    ],
    "spares": [
        (cluster(gang(), spares=[{"count": 1, "level": "leaf"}]), plan(g="b:0"), "b, which is a spare"),
        (cluster(gang(spares={"count": 1, "level": "leaf"})), plan(g="c:0"), "leaves it without its spares"),
        (
            cluster(gang("h", spares={"count": 1, "level": "leaf"}), gang()),
            plan(h="a:0", g="b:0"),
            "b, which is to be a spare of h",
        ),
    ],
    "reservations": [
        (cluster(HIGH, gang(), reservations=FOR_H), plan(g="a:0"), "a, which is reserved for h"),
        (
            cluster(gang("h"), gang(duration=1)),
            plan({"reservations": FOR_H}, g="b:0"),
            "b, which is reserved",
        ),
        (
            cluster(HIGH, gang("r", duration=60, on="b"), gang(duration=61), reservations=FOR_H),
            plan(g="a:0"),
            "reserved",
        ),
    ],
}

VALID = {
    "the first of its kind needs no company": (cluster(gang(labels=DB, affinity=BY_DB)), plan(g="a:0")),
    "a preempted gang keeps nobody away": (cluster(HIGH, victim(topology=EXCLUSIVE)), FOR_HIGH),
    "spread ignores a domain that the gang may not use": (
        cluster(gang(replicas=3, labels=DB, spread=EVENLY), nodes={"d": {"unschedulable": True}}),
        plan(g="a:0 b:0 c:0"),
    ),
    "a preemptible gang borrows": (in_queue(gang(preemptible=True), quota=0), plan(g="a:0")),
    "any gang may borrow": (in_queue(gang(), quota=0, borrowing="any"), plan(g="a:0")),
    "a limit may stay exceeded": (in_queue(gang("r", on="a:0"), gang(gpus=0), limit=0), plan(g="a")),
    "a preemption makes room under a limit": (in_queue(HIGH, victim(on="d:0"), limit=4), FOR_HIGH),
    "an owner reclaims from a higher priority": (owners(1, victim(gpus=2, on="a:01")), FOR_HIGH),
    "extras are preempted": (
        cluster(HIGH, gang(**ELASTIC)),
        evicting(preempt("g", "h", "- - a a"), h="a:0123"),
    ),
    "a move frees resources": (
        cluster(gang("h", gpus=4, resources={"cpu": 8}), movable(resources={"cpu": 1})),
        MOVED_FOR_HIGH,
    ),
    "a move makes room for a move, in any order": (
        cluster(HIGH, movable(), movable("f", "b:0")),
        evicting(move("g", "h", "b:0"), move("f", "h", "c:0"), h="a:0123"),
    ),
    "an overdue gang is placed afresh, free of budgets": (
        cluster(gang(**OVERDUE), options={"moveBudget": 0}, disruptionBudgets=[{"selector": {}, "pods": 0}]),
        evicting(move("g", "g", "a:1 a:0")),
    ),
    "a release makes room for anyone": (
        in_queue(HIGH, gang(**OVERDUE), limit=4),
        evicting(preempt("g", "g"), h="a:0123"),
    ),
    "three ways onto a reserved node": (
        cluster(
            HIGH,
            gang("r", duration=60, on="b"),
            gang("short", duration=60),
            gang("first", priority=2),
            gang("meek", preemptible=True),
            reservations=FOR_H,
        ),
        plan(short="a:0", first="a:1", meek="a:2"),
    ),
    "a reservation ends when its gang starts": (
        cluster(HIGH, gang(), reservations=FOR_H),
        plan(h="c:0123", g="a:0"),
    ),
    "a plan's reservation replaces the round's": (
        cluster(HIGH, gang(), reservations=FOR_H),
        plan({"reservations": [{"gang": "h", "nodes": "c"}]}, g="a:0"),
    ),
}
