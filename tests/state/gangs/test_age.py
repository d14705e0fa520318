import pickle

import pytest
import yaml

import closeknit
from closeknit import Round
from closeknit.adapters.writers.documents import write_round
from tests.check.samples import evicting, preempt

GPUS = [f"gpu-{number}" for number in range(8)]
FORCED = evicting(preempt("low", "high"), high=[{"role": "w", "index": 0, "node": "a", "gpus": GPUS}])


def round_of(low=None, other=None, **fields):
    """`high` starts only if `low` is preempted."""

    def gang(name, node=None, **own):
        pods = [{"role": "w", "index": 0, "node": node}] if node else []
        return {"name": name, "roles": [{"name": "w", "gpus": 8}], "placement": pods} | own

    gangs = [gang("low", "a", preemptible=True, **low or {}), gang("other", "b", **other or {})]
    nodes = [{"name": name, "gpus": 8} for name in "ab"]
    return Round.parse({"nodes": nodes, "gangs": [*gangs, gang("high", priority=1)]} | fields)


PROTECTED = {
    "the default is stated": round_of(options={"minRuntime": "10m"}),
    "its own is stated": round_of(low={"minRuntime": 1}),
    "another gang has an age": round_of(other={"ranFor": "1h"}),
}


@pytest.mark.parametrize("round", PROTECTED.values(), ids=PROTECTED)
def test_a_gang_of_unknown_age_is_safe_until_it_is_known_to_be_old_enough(round):
    plan = closeknit.solve(round, 0)
    assert not plan.evictions
    (violation,) = closeknit.verify(round, FORCED).violations
    assert violation.message.endswith("it has no ranFor, and minRuntime is 600 s")
    later = [closeknit.solve(closeknit.apply(round, plan, seconds), 0) for seconds in (599, 600)]
    assert [len(one.evictions) for one in later] == [0, 1]


@pytest.mark.parametrize(("options", "warnings"), [({}, 1), ({"minRuntime": 0}, 0)])
def test_a_round_without_ages_evicts_and_says_that_min_runtime_was_not_applied(options, warnings):
    plan = closeknit.solve(round_of(options=options), 0)
    said = "minRuntime was not applied to low, because no running gang has a ranFor"
    assert (len(plan.evictions), plan.warnings) == (1, (said,) * warnings)


@pytest.mark.parametrize("options", [{}, {"minRuntime": 600}])
def test_a_copy_knows_whether_min_runtime_was_stated(options):
    round = round_of(options=options)
    copies = (
        Round.model_validate_json(round.model_dump_json()),
        Round.parse(yaml.safe_load(write_round(round, "yaml"))),
        pickle.loads(pickle.dumps(round)),
        round.model_copy(deep=True),
    )
    assert {(one.options.states_min_runtime, one.options.min_runtime) for one in copies} == {
        (bool(options), 600)
    }
