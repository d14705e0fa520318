"""What patient and starving gangs wait for, and what is kept for them meanwhile."""

import pytest

import closeknit
from closeknit.state.transition import apply
from tests.solver.rounds import bugs, cluster, gang, nodes, round_of

SEARCHES = pytest.mark.parametrize("limit", [0, None])


def busy(*names, **fields):
    return [
        gang(f"on-{name}", 1) | {"placement": [{"role": "worker", "index": 0, "node": name}]} | fields
        for name in names
    ]


def scattered(*gangs, leaves=(4, 4)):
    """Two nodes are busy in each leaf."""
    taken = busy(*(f"l{leaf}n{node}" for leaf in range(len(leaves)) for node in (0, 1)))
    return round_of(cluster(*leaves), *taken, *gangs, patience="20m", effort=5000)


@SEARCHES
def test_a_patient_gang_keeps_its_room_from_a_lower_priority(limit):
    round = scattered(gang("high", 4) | {"priority": 9}, gang("low", 1) | {"preemptible": True})
    plan = closeknit.solve(round, limit)
    assert (plan.placements, [one.reason for one in plan.unplaced]) == ((), ["patience", "reservation"])
    after = apply(round, plan)
    later = [one.model_copy(update={"waited": 1200}) for one in after.gangs]
    plan = closeknit.solve(after.model_copy(update={"gangs": tuple(later)}), limit)
    assert (len(nodes(plan, "high")), plan.reservations, bugs(plan)) == (4, (), [])


@SEARCHES
@pytest.mark.parametrize(("leaves", "fields"), [((4, 4, 3), {}), ((4, 4), {"duration": "15m"})])
def test_a_lower_priority_may_take_what_is_spare_or_end_in_time(limit, leaves, fields):
    round = scattered(gang("high", 4) | {"priority": 9}, gang("low", 1) | fields, leaves=leaves)
    plan = closeknit.solve(round, limit)
    assert ([one.gang for one in plan.placements], [len(one.fallback) for one in plan.reservations]) == (
        ["low"],
        [4],
    )


def test_the_verifier_keeps_a_lower_priority_off_that_room():
    round = scattered(gang("high", 4) | {"priority": 9}, gang("low", 1))
    pod = {"role": "worker", "index": 0, "node": "l0n2", "gpus": [f"gpu-{n}" for n in range(8)]}
    plan = closeknit.Plan.parse(
        {
            "placements": [{"gang": "low", "pods": [pod]}],
            "reservations": closeknit.solve(round, 0).reservations,
        }
    )
    assert [one.rule for one in closeknit.verify(round, plan).violations] == ["reservations"]


def pinned(name, node):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"name": name, "gpus": 4, "nodeAffinity": affinity}


DAEMONS = [
    gang(f"daemon{n}", 1, 0, resources={"cpu": 2})
    | {"hold": "not ours", "placement": [{"role": "worker", "index": 0, "node": f"l{n // 2}n{n % 2}"}]}
    for n in range(4)
]


@pytest.mark.parametrize(
    ("fields", "others", "setting"),
    [
        ({"roles": [pinned("a", "l0n0"), pinned("b", "l1n0")]}, [], {}),
        ({"roles": [pinned("a", "l0n0"), pinned("b", "l1n0")], "topology": {"preferred": "leaf"}}, [], {}),
        (gang("job", 3) | {"topology": {"preferred": "leaf"}}, [], {}),
        (gang("job", 2, 4) | {"antiAffinity": [{"required": True}]}, [], {}),
        (gang("job", 2), [], {"maintenance": [{"nodes": "l0n0,l1n0"}]}),
        (gang("job", 2, 4, resources={"cpu": 32}), DAEMONS, {}),
    ],
    ids=["pinned", "pinned apart", "too large", "anti-affinity", "maintenance", "daemons"],
)
def test_a_gang_does_not_wait_for_a_place_that_cannot_come(fields, others, setting):
    round = round_of(cluster(2, 2) | setting, {"name": "job"} | fields, *others, patience="20m")
    assert nodes(closeknit.solve(round, 0), "job")


def reserved(round):
    (reservation,) = closeknit.solve(round, 0).reservations
    return set(reservation.nodes)


def crowded(required, **setting):
    """Leaf 0 is full, and so are six nodes of each other leaf."""
    taken = [f"l{leaf}n{node}" for leaf in range(4) for node in range(6 if leaf else 8)]
    starving = gang("large", 8, required=required) | {"waited": "1h"}
    return round_of(cluster(8, 8, 8, 8) | setting, *busy(*taken), starving)


IDLE = {f"l{leaf}n{node}" for leaf in (1, 2, 3) for node in (6, 7)}


def test_a_starving_gang_reserves_the_idle_nodes_first():
    held = reserved(crowded(None))
    assert (len(held), held & IDLE) == (8, IDLE)


def test_a_starving_gang_reserves_the_leaf_with_most_room():
    assert len(reserved(crowded("leaf")) & IDLE) == 2


def test_a_reservation_stays_where_it_is():
    held = reserved(crowded(None, reservations=[{"gang": "large", "nodes": "l0n[0-7]"}]))
    assert held == {f"l0n{node}" for node in range(8)}
