"""The page at `/`, in a real browser, against a real server."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import closeknit
from benchmarks.served import served
from closeknit.planning.whatif import whatif
from closeknit.planning.whatif.reading import scenarios_from

DEMO = "examples/demo.yaml"
HOSTILE = "</script><img src=x onerror=alert(1)>"
TOKEN = "a-token-for-this-test"


@pytest.fixture(scope="module")
def service():
    with served("--workers", "1", environment={"CLOSEKNIT_TOKEN": TOKEN}) as running:
        running.client.headers["Authorization"] = f"Bearer {TOKEN}"
        yield running
        assert not running.logged(level="error")


@pytest.fixture
def page(visit, service):
    """As after typing the token into the browser's own prompt."""
    return visit(service.url, http_credentials={"username": "", "password": TOKEN})


def read_scenarios(path):
    return [one.scenario for one in scenarios_from(str(path), Path(path).read_bytes())]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, *paths):
    page.locator("input[type=file]").set_input_files(paths)


def drop(page, name, text):
    files = (
        "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d; }"
    )
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(files, [name, text])})


def download(page, what, folder):
    with page.expect_download() as coming:
        press(page, what)
    path = folder / coming.value.suggested_filename
    coming.value.save_as(path)
    return path


def refused(faults, status):
    """Chromium logs every refused request, which is all that the console may hold."""
    assert [str(status) in fault for fault in faults] == [True]
    faults.clear()


def test_drain_a_leaf_add_a_gang_solve_again_and_download(page, visit, tmp_path):
    choose(page, DEMO)
    expect(page.locator("h1")).to_contain_text("4 gangs start on 120 GPUs")
    plan = closeknit.Plan.parse(json.loads(download(page, "Plan", tmp_path).read_text()))
    assert closeknit.verify(closeknit.read(DEMO), plan).score.gpus == 120

    press(page, "leaf b")
    expect(page.locator(".struck > .name")).to_have_text("leaf b")
    press(page, "Add a gang")
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_label("Pods").fill("7")
    page.get_by_label("Priority").fill("10")
    page.get_by_label("Within one").select_option("leaf")
    press(page, "Add")
    expect(page.get_by_label("Changes")).to_contain_text(f"submit {HOSTILE} (7 × 8)×Not solved yet")
    press(page, "Solve again")
    expect(page.locator("h1")).to_contain_text("runs 64 fewer GPUs than today")
    expect(page.get_by_label("Changes")).not_to_contain_text("Not solved yet")
    expect(page.locator("img")).to_have_count(1)

    plan = closeknit.Plan.parse(json.loads(download(page, "Plan", tmp_path).read_text()))
    again = whatif(closeknit.read(DEMO), read_scenarios(download(page, "Scenario", tmp_path))).scenarios[1]
    assert [one.gang for one in plan.placements] == [HOSTILE]
    assert again.drained == tuple(f"b{n}" for n in range(1, 9))
    assert closeknit.verify(again.round, plan)
    report = visit(download(page, "Report", tmp_path).as_uri())
    expect(report.locator("h1")).to_have_text(page.locator("h1").inner_text())


def test_changes_from_the_panel_can_be_taken_back(page):
    page.get_by_role("button", name="Two leaves").click()
    press(page, "leaf a")
    press(page, "Fail")
    press(page, "Add another leaf")
    page.get_by_role("combobox").fill("pretrain")
    page.keyboard.press("Enter")
    press(page, "Finish")
    tags = page.get_by_label("Changes").locator(".tag")
    expect(tags).to_have_text(["fail a×", "add another leaf like a×", "finish pretrain×"])
    press(page, "Solve again")
    expect(page.locator("h1")).to_contain_text("40 fewer GPUs")
    expect(page.locator("#subject")).to_contain_text("3 leaves")
    for _ in range(3):
        tags.first.get_by_role("button").click()
    press(page, "Solve again")
    expect(page.locator("h1")).to_contain_text("4 gangs start on 120 GPUs")
    press(page, "Start over")
    expect(page.locator("h1")).to_have_text("What if?")


def test_leaves_of_one_name_are_told_apart(page, tmp_path):
    nodes = [{"name": f"n{n}", "topology": {"spine": f"s{n}", "leaf": "n0"}} for n in range(2)]
    round = {"levels": ["spine", "leaf"], "machines": {"m": {"gpus": {"count": 8}}}, "defaultMachine": "m"}
    drop(page, "round.json", json.dumps(round | {"nodes": nodes}))
    page.get_by_role("button", name="leaf n0").last.click()
    scenarios = read_scenarios(download(page, "Scenario", tmp_path))
    assert whatif(closeknit.Round.parse(round | {"nodes": nodes}), scenarios).scenarios[1].drained == ("n1",)


def test_dropped_files_merge_and_scenarios_are_recognised(page):
    drop(page, "later.yaml", "version: 1\nscenarios:\n  - {name: one more, add: {racks: 1}}\n")
    expect(page.get_by_role("alert")).to_contain_text("Add the files of the cluster")
    choose(page, "fixtures/slurm/topology.conf", "fixtures/slurm/jobs.yaml")
    expect(page.get_by_label("Scenarios").locator("tbody th")).to_have_text(["today", "one more"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_kubernetes_dump_takes_its_levels_from_labels(page):
    status = {"allocatable": {"nvidia.com/gpu": "8"}, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = [{"name": f"n{n}", "labels": {"example.com/row": f"r{n // 2}"}} for n in range(4)]
    nodes = [{"apiVersion": "v1", "kind": "Node", "metadata": one, "status": status} for one in metadata]
    drop(page, "nodes.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}))
    expect(page.locator("#subject")).to_have_text("32 GPUs · 4 nodes")
    page.get_by_label("Levels").fill("example.com/row")
    press(page, "Apply")
    press(page, "row r1")
    press(page, "Solve again")
    expect(page.locator("h1")).to_contain_text("drain r1")
    expect(page.locator(".tools h2")).to_contain_text("16 of 32 GPUs free")


def test_a_bad_file_is_named_and_can_be_replaced(page, faults):
    drop(page, f"{HOSTILE}.yaml", Path(DEMO).read_text().replace("required: leaf", "required: laef"))
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"onerror=alert\(1\)>\.yaml:15: .*laef"))
    refused(faults, 422)
    drop(page, f"{HOSTILE}.yaml", Path(DEMO).read_text())
    expect(page.locator("h1")).to_contain_text("4 gangs start")
    expect(page.get_by_label("Files").locator(".tag")).to_have_count(1)


def test_a_solve_can_be_cancelled(page):
    held = []
    page.route("**/v1/whatif*", lambda route: held.append(route))
    choose(page, DEMO)
    expect(page.get_by_role("progressbar", name="Solving")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("progressbar")).to_be_hidden()
    page.unroute("**/v1/whatif*")
    press(page, "Solve again")
    expect(page.locator("h1")).to_contain_text("4 gangs start")


def test_the_page_asks_for_a_bearer_token_when_it_is_refused(visit, service, faults):
    page = visit("about:blank", home=[service.url])
    html = service.client.get("/").text
    page.route(service.url + "/", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.goto(service.url)
    choose(page, DEMO)
    page.get_by_label("The service wants its token").fill(TOKEN)
    refused(faults, 401)
    press(page, "Use it")
    expect(page.locator("h1")).to_contain_text("4 gangs start")


def test_the_token_may_be_in_the_address(visit, service):
    url = service.url.replace("://", f"://me:{TOKEN}@")
    page = visit(url, home=[service.url])
    page.get_by_role("button", name="Two leaves").click()
    expect(page.locator("h1")).to_contain_text("4 gangs start")


def test_every_example_is_a_round_and_needs_the_token(service):
    examples = json.loads(re.search(r'application/json">(.*?)</script>', service.client.get("/").text)[1])
    assert len(examples) > 1
    for example in examples:
        assert closeknit.Round.parse(service.client.get(f"/examples/{example['name']}").json()).gangs
    assert service.client.get("/examples/none").status_code == 404
    for path in ("/", "/examples/busy"):
        assert service.client.get(path, headers={"Authorization": ""}).status_code == 401
