"""The page at `/`, in a real browser, against a real server."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

import closeknit
from closeknit.planning.whatif import whatif
from tests.report.html.looks import serious_faults
from tests.report.html.steps import (
    TOKEN,
    ask,
    changes,
    choose,
    download,
    drain,
    drop,
    find,
    press,
    read_scenarios,
    refused,
    scenarios,
    solve,
)

DEMO, TENANTS = "examples/demo.yaml", "examples/tenants.yaml"
SLURM = ("fixtures/slurm/topology.conf", "fixtures/slurm/jobs.yaml")
HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_drain_a_leaf_add_a_gang_solve_again_and_download(page, visit, tmp_path):
    choose(page, DEMO)
    expect(page.locator("h1")).to_contain_text("4 gangs start on 120 GPUs")
    plan = closeknit.Plan.parse(json.loads(download(page, "Plan", tmp_path).read_text()))
    assert closeknit.verify(closeknit.read(DEMO), plan).score.gpus == 120

    press(page, "leaf b")
    expect(page.get_by_label("Details").locator("h3")).to_have_text("leaf b")
    expect(page.locator(".struck, .changes .tag")).to_have_count(0)
    press(page, "Drain")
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
    again = whatif(closeknit.read(DEMO), read_scenarios(download(page, "Scenarios", tmp_path))).scenarios[1]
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
    find(page, "pretrain")
    press(page, "Finish")
    tags = changes(page)
    expect(tags).to_have_text(["fail a×", "add 1 rack like a×", "finish pretrain×"])
    press(page, "Solve again")
    expect(page.locator("h1")).to_contain_text("40 fewer GPUs")
    expect(page.locator("#subject")).to_contain_text("3 leaves")
    for _ in range(3):
        tags.first.get_by_role("button").click()
    press(page, "Solve again")
    expect(page.locator("h1")).to_contain_text("4 gangs start on 120 GPUs")
    press(page, "Start over")
    expect(page.locator("h1")).to_have_text("What if?")
    for _ in range(4):
        press(page, "Undo")
    expect(tags).to_have_count(3)
    expect(page.locator("h1")).to_contain_text("40 fewer GPUs")
    page.keyboard.press("Control+Shift+Z")
    expect(tags).to_have_count(2)


def test_leaves_of_one_name_are_told_apart(page, tmp_path):
    nodes = [{"name": f"n{n}", "topology": {"spine": f"s{n}", "leaf": "n0"}} for n in range(2)]
    round = {"levels": ["spine", "leaf"], "machines": {"m": {"gpus": {"count": 8}}}, "defaultMachine": "m"}
    drop(page, "round.json", json.dumps(round | {"nodes": nodes}))
    page.get_by_role("button", name="leaf n0").last.click()
    press(page, "Drain")
    saved = read_scenarios(download(page, "Scenarios", tmp_path))
    assert whatif(closeknit.Round.parse(round | {"nodes": nodes}), saved).scenarios[1].drained == ("n1",)


def test_dropped_files_merge_and_scenarios_are_recognised(page):
    drop(page, "later.yaml", "version: 1\nscenarios:\n  - {name: one more, add: {racks: 1}}\n")
    expect(page.get_by_role("alert")).to_contain_text("Add the files of the cluster")
    choose(page, "fixtures/slurm/topology.conf", "fixtures/slurm/jobs.yaml")
    expect(scenarios(page)).to_have_text(["today", "one more"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_saved_scenario_comes_back_editable_and_with_its_levels(page, tmp_path):
    status = {"allocatable": {"nvidia.com/gpu": "8"}, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = [{"name": f"n{n}", "labels": {"example.com/row": f"r{n // 2}"}} for n in range(4)]
    nodes = [{"apiVersion": "v1", "kind": "Node", "metadata": one, "status": status} for one in metadata]
    dump = tmp_path / "nodes.json"
    dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}))
    choose(page, dump)
    expect(page.locator("#subject")).to_have_text("32 GPUs · 4 nodes")
    page.get_by_label("Levels").fill("example.com/row")
    press(page, "Apply")
    press(page, "row r1")
    press(page, "Drain")
    saved = download(page, "Scenarios", tmp_path)
    press(page, "Start over")
    choose(page, dump, saved)
    expect(page.locator(".tools h2")).to_contain_text("16 of 32 GPUs free")
    expect(page.get_by_label("Levels")).to_have_value("example.com/row")
    expect(changes(page)).to_have_text(["drain r1×"])
    command = [sys.executable, "-m", "closeknit", "whatif", dump, "--scenario", saved, "-o", "json"]
    assert json.loads(subprocess.check_output(command))["scenarios"][1]["drained"] == ["n2", "n3"]


def test_each_form_of_a_scenario_file_comes_back_as_changes(page, tmp_path):
    choose(page, TENANTS)
    expect(page.locator("h1")).to_contain_text("gangs start")
    forms = {
        "drain: b": "drain b",
        "- {fail: 'a[1-2]'}": "fail a[1-2]",
        '[{"finish": ["chat"]}]': "finish chat",
        "queues: [{name: speech, quota: 24}]": "speech quota 24",
        gzip.compress("priorities: {asr: 100}".encode("utf-16")): "asr at priority 100",
    }
    for text, change in forms.items():
        drop(page, "scenario.yaml", text)
        expect(changes(page)).to_have_text([f"{change}×"])
    expect(scenarios(page)).to_have_text(["today", *forms.values()])
    press(page, "drain b")
    press(page, "leaf b")
    page.get_by_role("button", name="Drain", exact=True, pressed=True).click()
    expect(changes(page)).to_have_count(0)


def test_every_field_of_a_scenario_outlives_the_page(page, tmp_path):
    choose(page, TENANTS, "fixtures/v1/scenarios.yaml")
    expect(scenarios(page)).to_have_count(4)
    saved = download(page, "Scenarios", tmp_path)
    assert read_scenarios(saved) == read_scenarios("fixtures/v1/scenarios.yaml")
    drop(page, "again.json", saved.read_text())
    expect(scenarios(page)).to_have_count(4)


def test_a_bad_file_changes_nothing_and_jobs_join_the_example(page, faults):
    page.get_by_role("button", name="Two leaves").click()
    drain(page, "b")
    solve(page)
    before = page.locator("main").inner_text()
    for text, fault in [
        ("nodes: [a1\n", "bad.yaml:"),
        (b"\x00\x01", "binary"),
        ("drain: z", 'no node or domain "z"'),
    ]:
        drop(page, "bad.yaml", text)
        expect(page.get_by_role("alert")).to_contain_text(fault)
        assert page.locator("main").inner_text() == before
    drop(page, "jobs.yaml", "gangs: [{name: late, topology: {required: leaf}, roles: [{name: w, gpus: 8}]}]")
    refused(faults, 422)
    files = page.get_by_label("Files").locator(".tag")
    expect(files).to_have_text(["Two leaves×", "jobs.yaml×"])
    expect(changes(page)).to_have_text(["drain b×"])
    expect(find(page, "late").locator("h3")).to_have_text("gang late")
    press(page, "Undo")
    expect(files).to_have_count(1)

    choose(page, *SLURM)
    expect(files).to_have_text(["topology.conf×", "jobs.yaml×"])
    expect(page.get_by_role("alert")).to_contain_text(
        "“drain b” does not fit this cluster: no node or domain"
    )
    refused(faults, 422)


def test_a_file_that_lacked_another_comes_in_with_it(page, faults):
    drop(page, "jobs.yaml", Path(SLURM[1]).read_text())
    refused(faults, 422)
    choose(page, SLURM[0])
    expect(page.locator("#subject")).to_contain_text("128 GPUs")


def test_another_leaf_has_no_login_node_and_can_be_changed_in_its_turn(page):
    choose(page, *SLURM)
    press(page, "leaf rack4")
    press(page, "Add another leaf")
    solve(page)
    expect(page.locator(".headline").last).to_contain_text("4 nodes with 32 GPUs new")
    expect(page.get_by_label("Waiting")).to_contain_text("too-wide")
    drain(page, "new-leaf-1")
    solve(page)
    expect(scenarios(page)).to_have_text(["today", "add 1 rack like rack4, drain new-leaf-1"])
    press(page, "Remove add 1 rack like rack4")
    expect(changes(page)).to_have_count(0)


def test_another_leaf_is_healthy_whatever_ails_its_first_node(page):
    unreachable = {"down": True, "taints": [{"key": "node.kubernetes.io/unreachable"}]}
    firsts = {"a": {"gpus": 0}, "b": unreachable, "c": {"gpus": 7}}
    nodes = [
        {"name": f"{leaf}{at}", "topology": {"leaf": leaf}, "gpus": 8} | own
        for leaf, first in firsts.items()
        for at, own in enumerate([first, {}])
    ]
    whole = {"name": "all", "roles": [{"name": "w", "replicas": 3 + 5, "gpus": 8}]}
    drop(page, "round.json", json.dumps({"levels": ["leaf"], "nodes": nodes, "gangs": [whole]}))
    for leaf in firsts:
        press(page, f"leaf {leaf}")
        press(page, "Add another leaf")
    solve(page)
    expect(page.locator(".headline").last).to_contain_text(
        re.compile("1 gang starts.*5 nodes with 40 GPUs new")
    )


def test_scenarios_are_named_kept_side_by_side_continued_and_outlive_a_reload(page):
    choose(page, TENANTS)
    drain(page, "c")
    solve(page)
    press(page, "today")
    expect(page.locator(".struck, .strike, .map .closed")).to_have_count(0)
    expect(find(page, "c1")).to_contain_text("pretrain")
    drain(page, "c")
    solve(page)
    expect(scenarios(page)).to_have_text(["today", "drain c", "drain c (2)"])
    press(page, "Rename")
    page.get_by_label("Name", exact=True).fill("today")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Name: there is already a scenario of this name")
    page.get_by_label("Name", exact=True).fill("friday")
    press(page, "Save")
    expect(page.get_by_role("button", name="Rename")).to_be_focused()
    press(page, "Copy")
    press(page, "Save")
    expect(scenarios(page)).to_have_text(["today", "drain c", "friday", "drain c (2)"])
    press(page, "Delete")
    page.get_by_label("Selected scenario").select_option(label="friday")
    drain(page, "a")
    page.reload()
    expect(scenarios(page)).to_have_text(["today", "drain c", "friday"])
    expect(page.locator(".headline").last).to_contain_text(
        re.compile("friday: .*6 nodes with 48 GPUs out of")
    )
    press(page, "Remove drain a")
    expect(page.locator(":focus")).to_have_count(1)


def test_a_reason_agrees_with_the_map(page):
    page.get_by_role("button", name="Teams with quotas").click()
    expect(page.get_by_label("Waiting")).to_contain_text("before that")
    free = page.locator(".heading > span", has_text="free").all_inner_texts()
    rooms = re.findall(r"room for (\d+)", page.get_by_label("Waiting").text_content())
    assert 8 * max(map(int, rooms)) <= sum(int(text.split()[0]) for text in free)
    expect(page.locator(":focus")).to_have_count(1)


def test_the_gang_form_takes_shares_and_preemptibility_and_names_its_fields(page, faults, tmp_path):
    choose(page, DEMO)
    press(page, "Add a gang")
    dialog = page.get_by_role("dialog")
    for label, bad, good in [
        ("Name", "x" * 300, "notebook"),
        ("Pods", "0", "3"),
        ("GPUs in each", "1.5", "0.25"),
        ("Priority", "high", "5"),
        ("Runs for", "soon", "2h"),
    ]:
        dialog.get_by_label(label).fill(bad)
        press(page, "Add")
        expect(dialog.get_by_role("alert")).to_have_text(re.compile(f"^{label}: "))
        expect(dialog.get_by_label(label)).to_be_focused()
        dialog.get_by_label(label).fill(good)
    refused(faults, 422)
    assert serious_faults(page) == []
    dialog.get_by_label("May be preempted").check()
    press(page, "Add")
    expect(changes(page)).to_have_text(["submit notebook (3 × 0.25)×"])
    [gang] = read_scenarios(download(page, "Scenarios", tmp_path))[0].submit
    assert (gang.preemptible, gang.duration, gang.roles[0].gpu_share) == (True, 7200, 0.25)


def test_when_a_gang_starts_is_asked_of_the_selected_scenario(page, visit, tmp_path):
    choose(page, TENANTS)
    find(page, "distill")
    press(page, "When does it start?")
    expect(page.locator(".brief h1")).to_contain_text(re.compile("distill.* 2 ?h"))
    assert serious_faults(page) == []
    report = visit(download(page, "Download this answer", tmp_path).as_uri())
    expect(report.locator("h1")).to_have_text(page.locator(".brief h1").inner_text())
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="When does it start?")).to_be_focused()
    find(page, "pretrain")
    press(page, "Finish")
    press(page, "Ask")
    page.get_by_label("Gang", exact=False).last.select_option("distill")
    page.get_by_role("dialog").get_by_role("button", name="Ask").click()
    expect(page.locator(".brief")).to_contain_text(
        re.compile("distill.* now.*“finish pretrain” has happened")
    )


def test_every_question_can_be_asked(page, faults):
    choose(page, TENANTS, "examples/scenarios.yaml")
    press(page, "today")
    press(page, "Ask")
    expect(ask(page, "Which moves would start it?")).to_contain_text("distill")
    expect(ask(page, "How many more nodes would start it?")).to_contain_text("new-[1-2]")
    expect(ask(page, "What is the largest gang that fits?").locator("td")).to_contain_text(
        ["cluster", "4", "32"]
    )
    expect(ask(page, "Which moves free the most?")).to_contain_text("notebook")
    expect(ask(page, "Which failure would hurt most?")).to_contain_text("The worst at each level")
    expect(ask(page, "Which nodes are cheapest to drain?", Among="c")).to_contain_text("pretrain")
    expect(ask(page, "Who is badly placed?").locator("h1")).to_be_visible()
    expect(ask(page, "What does maintenance cost, and when is it cheapest?", Nodes="c")).to_contain_text(
        "GPU-hours"
    )
    expect(ask(page, "What would the scenarios buy over time?")).to_contain_text("two more H200")
    page.get_by_label("Question").select_option(label="What would we have saved?")
    page.get_by_role("dialog").get_by_role("button", name="Ask").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text("Trace: is required")
    refused(faults, 422)
    past = b"name,arrival,start,duration,replicas,gpus\nx,0,600,3600,2,8\ny,60,4200,3600,4,8\n"
    page.get_by_label("Trace").set_input_files({"name": "past.csv", "mimeType": "text/csv", "buffer": past})
    page.get_by_role("dialog").get_by_role("button", name="Ask").click()
    expect(page.locator(".brief")).to_contain_text("as it happened")


def test_axe_finds_nothing_serious(page):
    assert serious_faults(page) == []
    choose(page, TENANTS)
    drain(page, "b")
    assert serious_faults(page) == []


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
    choose(page, DEMO)
    expect(page.locator("h1")).to_contain_text("4 gangs start")


def test_the_page_asks_for_a_bearer_token_when_it_is_refused(visit, service, faults):
    page = visit("about:blank", home=[service.url])
    html = service.client.get("/").text
    page.route(service.url + "/", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.goto(service.url)
    choose(page, DEMO)
    page.get_by_label("The service wants its token").fill("another")
    press(page, "Use it")
    page.get_by_label("That token is wrong").fill(TOKEN)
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
    assert "the token is wrong" in service.client.get("/", headers={"Authorization": "Bearer no"}).text
