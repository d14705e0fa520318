"""The report file, in a real browser."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import closeknit
from closeknit import InputError, Plan, Report, Round
from closeknit.planning.generated import generate
from closeknit.planning.whatif import whatif
from tests.report.html.looks import OVERPRINTED, hidden_cells, serious_faults
from tests.report.html.rounds import hebrew_round, japanese_round
from tests.report.html.steps import find

HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "<!--<script>",
    "\"'&amp; {{ 7*7 }} ${alert(1)}",
    "__proto__",
]


def solved(round, effort=200):
    round = Round.parse(round) if isinstance(round, dict) else round
    round = round.model_copy(update={"options": round.options.model_copy(update={"effort": effort})})
    return Report(round, closeknit.solve(round, None if effort else 0))


def gang(name, replicas=1, gpus=8, **more):
    return {"name": name, "roles": [{"name": "worker", "replicas": replicas, "gpus": gpus}], **more}


def two_spines(*gangs):
    """Two spines of two leaves of two nodes, with two islands and two NICs in each."""
    sides = [{"numa": str(side), "nvlink": str(side)} for side in (0, 1) for _ in range(4)]
    machine = {
        "gpus": [{"name": f"gpu-{at}", "model": "H100", **side} for at, side in enumerate(sides)],
        "nics": [{"name": f"mlx5_{side}", "numa": str(side)} for side in (0, 1)],
    }
    nodes = [{"name": f"n{n}", "topology": {"spine": f"s{n // 4}", "leaf": f"l{n // 2}"}} for n in range(8)]
    cluster = {"levels": ["spine", "leaf"], "machines": {"m": machine}, "defaultMachine": "m", "nodes": nodes}
    return cluster | {"gangs": list(gangs)}


@pytest.fixture
def show(visit, tmp_path):
    def show(report, **options):
        report.save(tmp_path / "report.html")
        return visit((tmp_path / "report.html").as_uri(), **options)

    return show


def rows(place):
    return [row.split() for row in place.locator("tbody tr").all_inner_texts()]


def test_solve_writes_a_report_that_opens_on_the_answer(visit, tmp_path):
    path = tmp_path / "out.html"
    command = ["solve", "examples/demo.yaml", "--effort", "500", "--report", path]
    subprocess.run([sys.executable, "-m", "closeknit", *command], check=True, capture_output=True)
    page = visit(path.as_uri())
    expect(page.locator("h1")).to_have_text("4 gangs start on 120 GPUs, 24 more than with greedy")
    assert rows(page.locator(".measure").first) == [["plan", "120"], ["greedy", "96"], ["bound", "≤", "120"]]
    waiting = page.get_by_label("Waiting").locator("tbody tr")
    expect(waiting).to_have_text([re.compile(r"frontier96.*leaf")])
    expect(waiting).to_be_in_viewport()


def test_whatif_writes_a_report_with_each_scenario(visit, tmp_path):
    path = tmp_path / "out.html"
    command = ["whatif", "examples/demo.yaml", "--each", "--drain", "b", "--add", "1", "--report", path]
    subprocess.run([sys.executable, "-m", "closeknit", *command], check=True, capture_output=True)
    page = visit(path.as_uri())
    expect(page.locator("h1")).to_have_text("“drain b” runs 56 fewer GPUs than today")
    table = page.get_by_label("Scenarios")
    expect(table.locator("tbody td:nth-child(2)")).to_have_text(["120", "64 −56", "120"])
    expect(find(page, "b1")).to_contain_text("It is drained")
    table.get_by_role("button", name="add 1 rack").click()
    expect(page.locator("#subject")).to_have_text("192 GPUs · 24 nodes · 3 leaves")
    expect(page.get_by_label("Details")).to_contain_text("node b1")
    expect(page.get_by_label("Details")).not_to_contain_text("drained")


def test_a_gang_shows_its_ranks_and_the_links_that_it_crosses(show):
    ran = [{"role": "worker", "index": at, "node": node} for at, node in enumerate(["n0", "n1", "n6"])]
    page = show(solved(two_spines(gang("wide", 3, placement=ran), gang("small", 1, 2))))
    panel = find(page, "wide")
    assert [[row[0], row[-4]] for row in rows(panel)] == [["0", "n0"], ["1", "n1"], ["2", "n6"]]
    links = "spine to core2 linksleaf to spine2 linksnode to leaf3 links"
    expect(panel.locator(".facts").last).to_have_text(links)
    expect(page.locator(".crossed > .name, .crossed > .heading .name")).to_have_text(
        ["spine s0", "leaf l0", "spine s1", "leaf l3"]
    )
    expect(page.get_by_role("list", name="Key")).to_have_text("this gangother gangsfree")
    expect(page.locator(".map .rank")).to_have_text(["rank 0", "rank 1", "rank 2"])
    expect(find(page, "small")).to_contain_text("None: it stays on one node")
    expect(page.locator(".crossed, .wire")).to_have_count(0)


def test_a_click_on_a_node_shows_its_devices(show):
    page = show(
        solved(two_spines(gang("half", 1, 4, placement=[{"role": "worker", "index": 0, "node": "n3"}])))
    )
    page.locator(".map text", has_text="n3").click()
    panel = page.get_by_label("Details")
    expect(panel.locator("h3")).to_have_text("node n3")
    expect(panel.locator(".island")).to_have_text(["GPUs 0–3", "GPUs 4–7"])
    expect(panel.locator(".numa").last).to_contain_text(re.compile("NUMA 1.*gpu-4.*gpu-7.*mlx5_1"))
    expect(panel.locator(".chip.gpu span")).to_have_text(["half"] * 4 + ["free"] * 4)
    page.keyboard.press("ArrowLeft")
    expect(panel.locator("h3")).to_have_text("node n2")
    page.keyboard.press("Escape")
    expect(panel.locator("h3")).to_have_text("Running")


def test_before_and_after_follow_a_move_and_a_preemption(show):
    page = show(solved(closeknit.read("examples/tenants.yaml")))
    expect(page.get_by_label("Evicted").locator("tbody tr")).to_contain_text(["sweep16Stops for tts"])
    panel = find(page, "notebook")
    expect(panel).to_contain_text("Moves for asr")
    expect(panel.locator("tbody")).to_contain_text("b1")
    page.get_by_role("button", name="before").click()
    expect(panel.locator("tbody")).to_contain_text("a1")
    expect(page.locator(".tools h2")).to_contain_text("40 of 80 GPUs free before the plan")


@pytest.fixture(scope="module")
def tenants():
    """With every kind of loss, so that the comparison has all its columns."""
    scenarios = [{"name": "friday", "drain": "c2"}, {"fail": "c"}, {"add": {"racks": 1, "like": "a"}}]
    return Report.of_scenarios(whatif(closeknit.read("examples/tenants.yaml"), scenarios, effort=100))


def test_a_gang_is_shown_after_the_plan_though_the_last_one_had_pods_only_before(show, tenants):
    page = show(tenants)
    page.get_by_role("button", name="today").click()
    expect(find(page, "sweep").locator("h4").last).to_have_text("Ranks before the plan")
    panel = find(page, "notebook")
    expect(panel.locator("h4").last).to_have_text("Ranks after the plan")
    expect(panel.locator("th")).to_have_text(["rank", "leaf", "node", "devices"])
    expect(panel.locator("td")).to_have_text(["0", "b", "b1", "#6–7"])


def test_a_waiting_gang_shows_its_expected_start_and_its_reserved_nodes(show, tenants):
    """It needs the two nodes of a gang that has two hours left."""
    page = show(tenants)
    page.get_by_role("button", name="today").click()
    expected = "Expected to start in 2h, on c[1-2]"
    expect(page.get_by_label("Waiting").locator("tr", has_text="distill")).to_contain_text(expected)
    expect(find(page, "distill")).to_contain_text(expected)
    expect(page.locator(".map .outline")).to_have_count(1)
    expect(find(page, "c1")).to_contain_text("Reserved for distill")


def test_a_scenario_says_what_it_changes_and_counts_the_displaced_once(show, tenants):
    page = show(tenants)
    expect(page.get_by_text("What it changes").locator("..")).to_have_text(
        "What it changes: drain c2; in all, 1 node with 8 GPUs out of service."
    )
    table = page.get_by_label("Scenarios").locator("table").first
    figures = dict(
        zip(*(table.locator("tr").nth(at).locator("> *").all_text_contents() for at in (0, 2)), strict=True)
    )
    assert [figures[f"GPUs {loss}"] for loss in ("displaced", "preempted", "moved")] == ["8 +8", "16", "2"]
    expect(page.get_by_label("Displaced").locator("h2 small")).to_have_text("1 gang, 8 GPUs")
    expect(page.get_by_label("Evicted").locator("h2 small")).to_have_text("2 gangs, 18 GPUs")
    page.get_by_role("button", name="fail c").click()
    expect(page.get_by_label("Displaced").locator("tbody")).to_contain_text("needs 2 pods")
    expect(page.get_by_label("Waiting").locator("h2 small")).to_have_text("2 gangs, 20 GPUs")


def test_a_reload_keeps_the_selected_scenario(show, tenants):
    page = show(tenants)
    page.get_by_role("button", name="fail c").click()
    page.reload()
    expect(page.locator(".headline h2")).to_contain_text("fail c: ")


@pytest.mark.parametrize("width", [1280, 375])
def test_no_column_is_hidden_and_names_stay_beside_their_figures(show, tenants, width):
    page = show(tenants, viewport={"width": width, "height": 900})
    page.get_by_text("GPUs that each queue holds").click()
    assert hidden_cells(page) == [] and page.evaluate("document.documentElement.scrollWidth") == width
    figures = page.locator(".folded").first
    expect(figures.locator("thead .number")).to_have_count(12)
    assert (figures.locator("table").count() == 1) == (width == 1280)
    for table in page.locator(".folded table").all():
        expect(table.locator("tbody th")).to_have_text(["today", "friday", "fail c", "add 1 rack like a"])


def test_search_finds_queues_by_part_of_their_name(show, tenants):
    page = show(tenants)
    page.get_by_label("Search").fill("peec")
    expect(page.get_by_role("option").locator("span:first-child")).to_have_text(["speech", "asr", "tts"])
    panel = find(page, "studen")
    expect(panel.locator("h3")).to_have_text("queue students")
    assert sorted(panel.locator(".gang").all_inner_texts()) == ["ann-1", "ann-2", "bob-1"]


def test_every_match_can_be_opened(show):
    round = {"machines": {"m": {"gpus": 1}}, "defaultMachine": "m", "nodes": [{"name": "n[1-130]"}]}
    page = show(solved(round, effort=0))
    page.get_by_label("Search").fill("n")
    expect(page.locator(".matches p")).to_have_text("130 matches")
    for listed in (100, 130):
        page.get_by_role("option").last.scroll_into_view_if_needed()
        expect(page.get_by_role("option")).to_have_count(listed)
    page.get_by_role("option").last.click()
    expect(page.get_by_label("Details").locator("h3")).to_have_text("node n130")
    page.get_by_label("Search").fill("")
    page.get_by_label("Search").fill("n")
    for _ in range(6):
        page.keyboard.press("PageDown")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Details").locator("h3")).to_have_text("node n61")


def test_escape_clears_any_selection_and_the_focus_is_never_dropped(show, tenants):
    page = show(tenants)
    title = page.get_by_label("Details").locator("h3")
    for place, name in [
        ("Waiting", "distill"),
        ("Queues", "speech"),
        ("Details", "asr"),
        ("Cluster", "leaf a"),
    ]:
        page.get_by_label(place, exact=True).get_by_role("button", name=name, exact=True).press("Enter")
        expect(title).to_contain_text(name)
        page.keyboard.press("Escape")
        expect(title).to_have_text("Placed by the plan")
        expect(page.locator(":focus")).to_have_count(1)
    page.get_by_label("Zoom out").focus()
    for _ in range(7):
        page.keyboard.press("Enter")
    expect(page.get_by_label("Zoom out")).to_be_focused()
    page.get_by_role("button", name="fail c").press("Enter")
    page.set_viewport_size({"width": 600, "height": 900})
    expect(page.locator(".folded").first.locator("table").nth(1)).to_be_visible()
    expect(page.locator(":focus")).to_have_text("fail c")


def test_axe_finds_nothing_serious(show, tenants):
    page = show(tenants)
    find(page, "b1")
    page.get_by_label("Search").fill("a")
    assert serious_faults(page) == []


def test_japanese_names_do_not_print_over_each_other(show):
    page = show(solved(japanese_round(), effort=0))
    expect(page.locator(".node-name").first).to_contain_text(re.compile("東京.*….*1"))
    assert page.evaluate(OVERPRINTED) == []
    assert page.locator(".strip > .name").first.evaluate("name => name.scrollWidth <= name.clientWidth")


def test_hebrew_names_leave_a_move_pointing_to_its_target(show):
    page = show(solved(hebrew_round()))
    source, target = (name.bounding_box() for name in page.get_by_label("Evicted").locator("bdi").all())
    expect(page.get_by_label("Evicted").locator("td").last).to_have_text("אלף → בית")
    assert source["x"] < target["x"]


def test_the_theme_follows_the_system_until_the_reader_chooses(show):
    page = show(solved(two_spines()), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")
    page.get_by_role("button", name="Light").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def hostile_round():
    return {
        "levels": [HOSTILE[0]],
        "machines": {"m": {"gpus": {"count": 8, "model": HOSTILE[0]}}},
        "defaultMachine": "m",
        "nodes": [{"name": name, "topology": {HOSTILE[0]: name}, "labels": {name: name}} for name in HOSTILE],
        "queues": [{"name": name} for name in HOSTILE],
        "gangs": [
            {"name": name, "queue": name, "roles": [{"name": name, "gpus": 8, "replicas": 1 if at else 9}]}
            for at, name in enumerate(HOSTILE)
        ],
    }


def test_names_stay_text(show):
    scenarios = [{"name": name, "finish": HOSTILE[1]} for name in HOSTILE]
    page = show(Report.of_scenarios(whatif(Round.parse(hostile_round()), scenarios, effort=50)))
    expect(page.get_by_label("Scenarios").locator("tbody").first.locator("th")).to_have_text(
        ["today", *HOSTILE]
    )
    page.get_by_role("button", name="today").first.click()
    expect(page.get_by_label("Waiting").locator(".gang")).to_have_text([HOSTILE[0]])
    for name in HOSTILE:
        for at, kind in enumerate(["gang", "queue", HOSTILE[0], "node"]):
            page.get_by_label("Search").fill(name)
            page.get_by_role("option").nth(at).click()
            expect(page.get_by_label("Details").locator("h3")).to_have_text(f"{kind} {name}")
            page.get_by_label("Search").fill("")
    assert (page.locator("img").count(), page.locator("script").count()) == (1, 2)


def test_a_notebook_shows_two_reports_and_keeps_its_own_styles(visit, tmp_path):
    cells = [solved(round)._repr_html_() for round in (hostile_round(), two_spines(gang("one")))]
    path = tmp_path / "notebook.html"
    path.write_text(f"<!doctype html><meta charset=utf-8><h1>Notes</h1>{''.join(cells)}", encoding="utf-8")
    page = visit(path.as_uri())
    first, second = (page.locator("iframe").nth(at).content_frame for at in (0, 1))
    first.get_by_label("Waiting").get_by_role("button").click()
    expect(first.get_by_label("Details").locator("h3")).to_have_text(f"gang {HOSTILE[0]}")
    expect(second.locator("h1")).to_have_text("1 gang starts on 8 GPUs")
    expect(page.locator("h1")).to_have_css("font-size", "32px")


ODD = {
    "no levels": {"nodes": [{"name": "n[1-3]"}], "gangs": [gang("a", 2)]},
    "no nodes": {"levels": ["leaf"], "nodes": [], "gangs": [gang("a")]},
    "no GPUs": {"machines": {"m": {}}, "nodes": [{"name": "n1"}], "gangs": [gang("a", 2, 0)]},
    "missing levels": {
        "levels": ["zone", "spine", "leaf"],
        "nodes": [
            {"name": "a" * 200, "topology": {"zone": "z" * 200, "spine": "s", "leaf": "l" * 200}},
            {"name": "b", "topology": {"zone": "z"}},
            {"name": "c"},
        ],
        "gangs": [gang("a" * 200, 3), gang("b" * 200, 3)],
    },
}


@pytest.mark.parametrize("case", ODD)
def test_odd_clusters_fit_a_phone_at_every_zoom(show, case):
    round = {"machines": {"m": {"gpus": {"count": 8}}}, "defaultMachine": "m"} | ODD[case]
    page = show(solved(round), viewport={"width": 360, "height": 740})
    expect(find(page, "a").locator("h3")).to_contain_text("gang a")
    out = page.get_by_label("Zoom out")
    while True:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        if out.is_disabled():
            break
        out.press("Enter")


@pytest.mark.parametrize("family", ["busy", "nvl72", "islands", "tenants"])
def test_ten_thousand_gpus_take_under_two_megabytes(family):
    assert len(solved(generate(family, "10k", 1), effort=0).html().encode()) < 2_000_000


def test_a_hundred_thousand_gpus_are_all_drawn_with_few_elements(show):
    page = show(solved(generate("busy", "100k", 1), effort=0))
    expect(page.locator(".strip")).to_have_count(400)
    cells = "paths => paths.reduce((cells, path) => cells + path.getAttribute('d').split('z').length - 1, 0)"
    assert page.locator(".paint :is(.held, .free)").evaluate_all(cells) == 102_400
    assert page.locator("*").count() < 10_000
    expect(find(page, "node-12799")).to_contain_text("spine s24 › leaf s24-l15")
    expect(page.locator(".outline")).to_be_in_viewport()
    for _ in range(5):
        page.get_by_label("Zoom in").dispatch_event("click")
    expect(page.locator(".node-name", has_text="node-12799")).to_be_in_viewport()
    assert page.locator("*").count() < 10_000


@pytest.mark.parametrize("command", ["solve", "whatif"])
def test_a_report_never_replaces_an_input_and_a_missing_folder_shows_at_once(command, tmp_path):
    jobs = tmp_path / "jobs.yaml"
    jobs.write_text("gangs: []\n")
    for path, cause in [(jobs, "is no HTML file"), (tmp_path / "none" / "out.html", "no such folder")]:
        arguments = [sys.executable, "-m", "closeknit", command, "--report", path, "examples/demo.yaml"]
        done = subprocess.run(arguments, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
    assert jobs.read_text() == "gangs: []\n"


def test_an_invalid_plan_is_refused():
    pods = [{"role": "worker", "index": 0, "node": "nowhere"}]
    with pytest.raises(InputError, match=r"not valid for the round.*nowhere"):
        Report(Round.parse(two_spines(gang("a"))), Plan.parse({"placements": [{"gang": "a", "pods": pods}]}))
