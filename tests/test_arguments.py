"""A wrong type or a negative number in the Python API names the argument."""

import inspect
import re
from dataclasses import fields

import numpy as np
import pytest

import closeknit
from closeknit import InputError, Plan, Report, Round, ask
from closeknit.planning.explain import explain
from closeknit.planning.replay.study import PlacerStudy
from closeknit.policies.replay.study import Study

ROUND = Round.parse({"nodes": [{"name": "n", "gpus": 8}], "gangs": [{"name": "g", "roles": [{"name": "w"}]}]})
SOUND = {
    "round": ROUND,
    "plan": Plan(placements=()),
    "gang": "g",
    "scenarios": [],
    "count": 1,
    "trace": [],
    "demand": {},
    "cluster": ROUND,
    "path": "model.lp",
}
PUBLIC = [getattr(module, name) for module in (closeknit, ask) for name in module.__all__]


def keywords():
    for function in (*filter(inspect.isfunction, PUBLIC), explain, Report, Report.of_scenarios):
        names = [name for name in inspect.signature(function).parameters if name not in ("paths", "study")]
        names += [field.name for field in fields(Study)] if function is closeknit.compare_policies else []
        names += [field.name for field in fields(PlacerStudy)[1:]] if function is closeknit.simulate else []
        yield from (pytest.param(function, name, id=f"{function.__name__}-{name}") for name in names)


@pytest.mark.parametrize(("function", "name"), list(keywords()))
def test_every_argument_is_checked(function, name):
    sound = {key: SOUND[key] for key in inspect.signature(function).parameters if key in SOUND}
    for wrong in (object(), -1):
        with pytest.raises(InputError) as caught:
            function(**sound | {name: wrong})
        assert caught.value.place == (name,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: closeknit.solve("round.yaml"), 'round: must be a Round, not the string "round.yaml"'),
        (lambda: closeknit.verify(ROUND, {}), "plan: must be a Plan, not a value of type dict"),
        (lambda: closeknit.solve(ROUND, float("nan")), "time_limit: must be at least 0, not nan"),
        (lambda: closeknit.whatif(ROUND, [], True), "effort: must be a whole number, not True"),
        (lambda: closeknit.whatif(ROUND, {"drain": "n"}), "scenarios: must be a list"),
        (lambda: closeknit.read("a", ["b"]), "paths[1]: must be a string or a path"),
        (lambda: closeknit.read("a", levels=[1]), "levels[0]: must be a string"),
        (
            lambda: closeknit.compare_policies(policy={"mine": len}),
            "policy.mine: must be a Policy or a string",
        ),
    ],
)
def test_the_error_says_what_is_wanted(call, message):
    with pytest.raises(InputError, match=re.escape(message)):
        call()


def test_numpys_numbers_and_generators_serve():
    scenarios = ({"drain": node} for node in ["n"])
    assert len(closeknit.whatif(ROUND, scenarios, effort=np.int64(0)).scenarios) == 2
