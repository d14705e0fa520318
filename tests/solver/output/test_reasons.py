import inspect
import json
import re
from pathlib import Path

import pytest
from hypothesis import given

import closeknit
from closeknit.models import Plan
from closeknit.models.reason_codes import CAUSES, REASONS
from closeknit.models.reasons import CLAUSES, render
from tests.cases import building
from tests.reference.tiny_rounds import tiny_rounds
from tests.solver.rounds import cluster, gang, round_of


def test_a_program_reads_the_numbers_and_names_of_a_reason():
    plan = closeknit.solve(round_of(cluster(3, 2), gang("g", 4, required="leaf")), 0)
    assert json.loads(plan.model_dump_json())["unplaced"] == [
        {
            "gang": "g",
            "reason": "topology",
            "message": "needs 4 pods of 8 GPUs in one leaf; the best, l0, has room for 3,"
            " and the cluster has room for 5, even on the empty cluster",
            "causes": [
                {"code": "needsPods", "values": {"pods": 4, "gpus": 8}},
                {"code": "noDomain", "values": {"level": "leaf"}},
                {"code": "bestDomain", "values": {"domain": "l0", "room": 3}},
                {"code": "roomInCluster", "values": {"room": 5}},
                {"code": "evenIfEmpty", "values": {}},
            ],
        }
    ]


def test_the_room_in_a_reason_is_what_the_plan_leaves():
    """Each leaf has three free nodes, one too few for the wide gang. The others then take all six."""
    sketch = building.cluster(leaves=[4, 3]) + building.gang("old", "1x8", on="a0")
    sketch += (
        building.gang("wide", "4x8", required="leaf") + building.gang("x", "3x8") + building.gang("y", "3x8")
    )
    (unplaced,) = closeknit.solve(building.round_of(sketch), 0).unplaced
    assert (unplaced.reason, unplaced.message) == (
        "topology",
        "needs 4 pods of 8 GPUs; the nodes that suit it have room for 0 once x, y have started;"
        " before that, too, no leaf had room for it",
    )


def test_a_users_text_is_not_taken_for_a_template():
    text = "{pods} %s {0}"
    (unplaced,) = closeknit.solve(round_of(cluster(1), gang("g", 1) | {"hold": text}), 0).unplaced
    assert (unplaced.message, unplaced.causes[0].values) == (text, {"detail": text})


@given(tiny_rounds(live=True))
def test_the_stored_causes_give_the_message_again(round):
    plan = closeknit.solve(round, 0)
    stored = Plan.parse(json.loads(plan.model_dump_json(warnings="error")))
    assert [render(one.causes) for one in stored.unplaced] == [one.message for one in plan.unplaced]
    assert all(one.causes and one.reason in REASONS for one in plan.unplaced)


def test_the_schema_lists_the_codes_that_the_solver_gives():
    output = Path(__file__).parents[3] / "closeknit" / "solver" / "output"
    source = "".join(path.read_text() for path in output.glob("*.py"))
    listed = Plan.model_json_schema()["$defs"]
    assert set(listed["CauseCode"]["enum"]) == CLAUSES.keys()
    assert set(re.findall(r'cause\(\s*"(\w+)"', source)) <= CLAUSES.keys()
    assert set(re.findall(r'(?:return |because\([\w.]+, )"(\w+)",', source)) <= set(
        listed["ReasonCode"]["enum"]
    )


@pytest.mark.parametrize("code", CLAUSES)
def test_the_meaning_of_a_cause_names_its_values(code):
    values = inspect.getfullargspec(CLAUSES[code]).args
    assert [name for name in values if f"`{name}`" not in CAUSES[code]] == []
