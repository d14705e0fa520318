"""POST /v1/whatif, against a real server."""

import json
import subprocess
import sys

import pytest

from closeknit.api.examples import ROUND

SCENARIOS = [{"name": "no a", "drain": "a"}, {"fail": ["b[1-4]"]}]


def post(service, scenarios, query=""):
    return service.client.post(f"/v1/whatif{query}", json={"round": ROUND, "scenarios": scenarios})


def test_today_comes_first_and_each_scenario_has_its_plan(service):
    results = post(service, SCENARIOS).json()["scenarios"]
    started = [(one["name"], one["plan"]["score"]["gpus"]) for one in results]
    assert started == [("today", 120), ("no a", 56), ("fail b[1-4]", 88)]


def test_a_form_gets_what_the_command_prints(service, tmp_path):
    files = {"round": json.dumps(ROUND), "scenarios": json.dumps({"version": 1, "scenarios": SCENARIOS})}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    words = ["whatif", tmp_path / "round", "--scenario", tmp_path / "scenarios", "--seed", "3", "-o", "json"]
    printed = subprocess.run([sys.executable, "-m", "closeknit", *words], capture_output=True).stdout
    assert service.client.post("/v1/whatif?seed=3", files=files).content == printed


@pytest.mark.parametrize("body", [ROUND, {"round": ROUND}, {"round": ROUND, "scenarios": []}])
def test_without_scenarios_it_is_today_alone(service, body):
    assert [one["name"] for one in service.client.post("/v1/whatif", json=body).json()["scenarios"]] == [
        "today"
    ]


def test_an_unknown_node_is_refused_with_the_nearest_name(service):
    answer = post(service, [{"drain": "a1"}, {"drain": ["b77"]}])
    assert answer.status_code == 422
    assert '"b77"' in answer.json()["detail"] and '"b7"' in answer.json()["detail"]


def test_the_solves_share_the_time_limit(service):
    answer = post(service, [{}] * 999, "?effort=5000")
    assert answer.status_code == 422 and "for each of 1,000 solves" in answer.json()["detail"]
