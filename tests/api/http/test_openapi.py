"""The description is true: its examples work, and Schemathesis finds no answer that it does not allow."""

import json
import re
import subprocess
import sys
from typing import get_args

import jsonschema
import pytest

from closeknit.adapters.writers.documents import write_round
from closeknit.api.problems import CODES
from closeknit.api.routes import ROUTES
from closeknit.check.rules import CHECKS
from closeknit.models.codes import InputCode
from closeknit.planning.generated import FAMILIES, generate
from tests.sampling import is_whole


@pytest.fixture(scope="module")
def described(service):
    return service.client.get("/openapi.json").json()


def checked(service, described, path, body, **query):
    """The answer, once both it and the body are seen to fit their schemas."""
    operation = described["paths"][path]["post"]
    answer = service.client.post(path, params=query, json=body)
    assert answer.status_code == 200, answer.text
    asked = operation["requestBody"]["content"]["application/json"]
    promised = operation["responses"]["200"]["content"][answer.headers["content-type"]]
    for value, content in [(body, asked), (answer.json(), promised)]:
        schema = content["schema"] | {"components": described["components"]}
        jsonschema.Draft202012Validator(schema).validate(value)
    return answer.json()


@pytest.mark.parametrize("path", ROUTES)
def test_the_example_works(service, described, path):
    operation = described["paths"][path]["post"]
    query = {one["name"]: one["example"] for one in operation["parameters"] if one["required"]}
    checked(
        service, described, path, operation["requestBody"]["content"]["application/json"]["example"], **query
    )


@pytest.mark.parametrize("path", ROUTES)
def test_every_output_has_a_media_type_that_is_promised(service, described, path):
    operation = described["paths"][path]["post"]
    query = {one["name"]: one["example"] for one in operation["parameters"] if one["required"]}
    outputs = [one["schema"]["enum"] for one in operation["parameters"] if one["name"] == "output"]
    queries = [query | {"output": output} for output in outputs[0]] if outputs else [query]
    answers = [service.client.post(path, params=one, json=ROUTES[path].example) for one in queries]
    kinds = [answer.headers["content-type"].partition(";")[0] for answer in answers]
    assert kinds == list(operation["responses"]["200"]["content"])


@pytest.mark.parametrize("family", FAMILIES)
def test_answers_to_rich_rounds_fit_their_schemas(service, described, family):
    """Few of the rounds that Schemathesis makes up are valid, and none is rich."""
    round = json.loads(write_round(generate(family, "tiny", 1), "json"))
    plan = checked(service, described, "/v1/solve", round, effort=20)
    assert checked(service, described, "/v1/convert", round) == round
    assert checked(service, described, "/v1/verify", {"round": round, "plan": plan})["ok"]
    gang = plan["placements"][0]["gang"]
    checked(service, described, "/v1/explain", {"round": round, "plan": plan}, gang=gang)


def within(value, place=""):
    """Each mapping in it, with its place."""
    if isinstance(value, dict):
        yield place, value
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        if key != "example":
            yield from within(member, f"{place}/{key}")


def test_every_field_schema_parameter_and_code_has_a_description(described):
    things = dict(described["components"]["schemas"])
    del things["JsonValue"]
    for place, schema in within(described):
        things |= {f"{place}/{name}": field for name, field in schema.get("properties", {}).items()}
        things |= {f"{place}/{one['name']}": one for one in schema.get("parameters", ())}
    assert len(things) > 700
    assert [name for name, one in things.items() if not one.get("description")] == []
    for name in ("ErrorCode", "RuleCode"):
        assert len(list(filter(None, things[name]["x-enum-descriptions"]))) == len(things[name]["enum"])
    assert set(things["ErrorCode"]["enum"]) == {*get_args(InputCode), *CODES.values()}
    assert things["RuleCode"]["enum"] == list(CHECKS)


def test_types_are_strict_and_defaults_are_in_words(described):
    schemas = described["components"]["schemas"]
    loose = [place for place, one in within(schemas) if isinstance(one.get("type"), list) or "default" in one]
    assert loose == []
    assert schemas["Gang"]["properties"]["name"]["type"] == "string"
    assert schemas["Reservation"]["properties"]["nodes"]["type"] == "array"
    assert schemas["Role"]["properties"]["replicas"]["description"].endswith("By default `1`.")
    assert {"score", "unplaced", "evictions"} < set(schemas["Plan"]["required"])


def test_the_docs_load_nothing_from_elsewhere(service):
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", service.client.get("/docs").text)
    assert len(links) >= 3 and all(re.match("/[a-z]", link) for link in links)
    assert {service.client.get(link).status_code for link in links} == {200}


@pytest.mark.proof
def test_schemathesis_finds_no_server_error_and_no_breach_of_the_schema(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    whole = is_whole()
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    command += [
        "--checks",
        checks,
        "--seed",
        "1",
        "--suppress-health-check",
        "all",
        "--request-timeout",
        "120",
    ]
    command += ["--phases", "examples,coverage,fuzzing" if whole else "examples,fuzzing"]
    command += ["--max-examples", "300" if whole else "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(service.client.get('/openapi.json').json()['paths'])}" in done.stdout
