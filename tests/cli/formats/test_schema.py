import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

GOOD = {
    "round": [
        "examples/demo.yaml",
        "examples/tenants.yaml",
        "fixtures/slurm/jobs.yaml",
        "fixtures/v1/round.json",
    ],
    "plan": ["fixtures/v1/plan.json"],
}


@pytest.mark.parametrize("kind", GOOD)
def test_an_editor_accepts_good_files_and_marks_a_misspelt_field(closeknit, kind):
    schema = json.loads(closeknit("schema", kind).stdout)
    Draft202012Validator.check_schema(schema)
    for path in GOOD[kind]:
        document = yaml.safe_load(Path(path).read_text())
        Draft202012Validator(schema).validate(document)
        assert not Draft202012Validator(schema).is_valid(document | {"gnags": []})


def test_by_default_it_prints_both(closeknit):
    assert list(json.loads(closeknit("schema").stdout)) == ["round", "plan"]
