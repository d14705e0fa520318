import json

import pytest

import closeknit
from closeknit import Plan, Round
from closeknit.api.examples import PLAN, ROUND


@pytest.mark.parametrize(
    ("request_", "seconds"),
    [
        ({"json": {"round": ROUND, "plan": PLAN}}, 0),
        ({"json": {"round": ROUND, "plan": PLAN, "elapsed": 90.5}}, 90.5),
        ({"json": {"round": ROUND, "plan": PLAN, "elapsed": "5m"}}, 300),
        ({"files": {"round": json.dumps(ROUND), "plan": json.dumps(PLAN)}, "data": {"elapsed": "1h"}}, 3600),
    ],
)
def test_the_answer_is_the_next_round(service, request_, seconds):
    after = Round.parse(service.client.post("/v1/apply", **request_).json())
    assert after == closeknit.apply(Round.parse(ROUND), Plan.parse(PLAN), seconds)
    assert [(gang.waited, gang.ran_for) for gang in after.gangs[1:3]] == [(seconds, None), (0, seconds)]


@pytest.mark.parametrize(
    ("body", "path", "words"),
    [
        ({"round": ROUND}, "plan", "is required"),
        ({"round": ROUND | {"gangs": []}, "plan": PLAN}, "plan", "distill breaks whole"),
        ({"round": ROUND, "plan": PLAN, "elapsed": -1}, "elapsed", "between 0 and ten years"),
        ({"round": ROUND, "plan": PLAN, "elapsed": [1]}, "elapsed", "is not a duration"),
    ],
)
def test_a_refusal_names_the_field(service, body, path, words):
    answer = service.client.post("/v1/apply", json=body)
    assert (answer.status_code, answer.json()["path"]) == (422, path)
    assert words in answer.json()["detail"]
