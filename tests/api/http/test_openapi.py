"""The description is true: its examples work, and Schemathesis finds no answer that it does not allow."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
from hypothesis import settings

from closeknit.adapters.writers.documents import write_round
from closeknit.api.routes import ROUTES
from closeknit.planning.generated import FAMILIES, generate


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


def test_the_docs_load_nothing_from_elsewhere(service):
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", service.client.get("/docs").text)
    assert len(links) >= 3 and all(re.match("/[a-z]", link) for link in links)
    assert {service.client.get(link).status_code for link in links} == {200}


@pytest.mark.proof
def test_schemathesis_finds_no_server_error_and_no_breach_of_the_schema(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    whole = settings().max_examples > 100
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
    command += ["--max-examples", "300" if whole else "3"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(service.client.get('/openapi.json').json()['paths'])}" in done.stdout
