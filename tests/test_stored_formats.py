"""What users stored with any release must still open, whole."""

import json
from pathlib import Path

import pytest

import closeknit
from closeknit.adapters.read import read_plan

VERSIONS = sorted((Path(__file__).parents[1] / "fixtures").glob("v[0-9]*"))


def within(stored, read):
    if isinstance(stored, dict):
        return all(within(value, read[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return all(within(a, b) for a, b in zip(stored, read, strict=True))
    return stored == read or str(stored) == read  # a name may be stored as a number


def test_the_current_version_has_a_sample():
    assert VERSIONS[-1].name == f"v{closeknit.Round().version}"


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_round_and_its_plan_still_open_and_agree(folder):
    round, plan = closeknit.read(folder / "round.json"), read_plan(folder / "plan.json")
    for name, document in (("round.json", round), ("plan.json", plan)):
        assert within(json.loads((folder / name).read_text()), document.model_dump(mode="json"))
    verdict = closeknit.verify(round, plan)
    assert verdict.ok and not verdict.warnings
