"""Answers that are true, and inputs that are refused before they cost minutes."""

from pathlib import Path

import pytest

import closeknit
from closeknit.solver.cpsat import model
from tests.solver.rounds import cluster, gang, nodes, round_of, with_options


@pytest.mark.parametrize(
    ("starts_in", "fields", "options", "starts"),
    [
        ("30d", {}, {}, True),
        ("2h", {}, {}, False),
        ("30d", {"duration": "31d"}, {}, False),
        ("30d", {}, {"assumedDuration": "60d"}, False),
        (0, {}, {"assumedDuration": 0}, False),
    ],
)
def test_maintenance_closes_nodes_only_to_gangs_that_would_still_run(starts_in, fields, options, starts):
    window = {"maintenance": [{"nodes": "l0n0", "startsIn": starts_in}]}
    plan = closeknit.solve(round_of(cluster(1) | window, gang("job", 1) | fields, **options), 0)
    assert (bool(nodes(plan, "job")), plan.warnings) == (starts, ())


def test_a_window_keeps_its_nodes_for_the_gangs_that_it_admits():
    window = {"maintenance": [{"nodes": "l0n[0-1]", "admits": {"team": "x"}}]}
    gangs = gang("other", 1), gang("own", 1) | {"labels": {"team": "x"}}
    plan = closeknit.solve(round_of(cluster(2) | window, *gangs), 0)
    assert [one.gang for one in plan.placements] == ["own"]


@pytest.mark.parametrize("field", ["reservations", "maintenance"])
def test_ranges_that_are_too_large_together_are_refused(field):
    entries = [
        {"nodes": "n[1-200000]"} | ({"gang": f"g{n}"} if field == "reservations" else {}) for n in range(400)
    ]
    with pytest.raises(closeknit.InputError, match=rf"{field}\[2\].nodes: .* limit of 500,000"):
        closeknit.Round.parse({field: entries})


@pytest.mark.parametrize("gangs", [[gang("g", 10**6, 0)], [gang(f"g{n}", 4000, 0) for n in range(100)]])
def test_too_many_pods_that_ask_for_nothing_are_refused(gangs):
    with pytest.raises(closeknit.InputError, match=r"roles\[0\].replicas: .* limit of 20,000 pods"):
        closeknit.solve(round_of(cluster(4), *gangs))


def test_a_million_pods_that_cannot_fit_only_wait():
    plan = closeknit.solve(
        round_of(cluster(4), gang("g", 10**6, 0, resources={"cpu": 1}), gang("small", 1)), 0
    )
    assert ([one.gang for one in plan.unplaced], nodes(plan, "small")) == (["g"], ["l0n0"])


def test_an_invalid_model_is_reported_and_is_no_timeout(monkeypatch):
    build = model.RoundModel.__init__

    def overflowing(self, *arguments):
        build(self, *arguments)
        self.cp.add(self.sum(2**61 * self.count(2**20) for _ in range(2)) <= 1)

    monkeypatch.setattr(model.RoundModel, "__init__", overflowing)
    apart = {"antiAffinity": [{"level": "leaf", "required": True}]}
    round = round_of(cluster(2, 1), gang("a", 2) | apart, gang("b", 2) | apart, effort=5000)
    assert ["CP-SAT refused its model" in warning for warning in closeknit.solve(round).warnings] == [True]


@pytest.mark.parametrize("options", [{"time_limit": 0}, {"effort": 120}])
def test_a_short_search_bounds_the_gpus_of_the_optimal_plan(options):
    """The optimum preempts more for a high priority, and that frees room for the lower ones."""
    round = closeknit.read(Path(__file__).with_name("files") / "gpu_bound.json")
    aged = (one.replace(ran_for=one.ran_for or 3600) if one.placement else one for one in round.gangs)
    round = round.replace(gangs=tuple(aged))
    best = closeknit.solve(with_options(round, effort=2000))
    assert best.status == "optimal"
    assert closeknit.solve(with_options(round, **options)).bounds.gpus >= best.score.gpus > 12
