"""The report of replays, in a real browser."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import closeknit
from tests.report.html.looks import hidden_cells, serious_faults

HOSTILE = "</script><img src=x onerror=alert(1)>"


def simulate(folder, *flags):
    """The terminal's text, and the report's address."""
    command = [sys.executable, "-m", "closeknit", "simulate", "-c", "examples/replay/cluster.yaml", *flags]
    done = subprocess.run(
        [*command, "--report", folder / "r.html"], check=True, capture_output=True, text=True
    )
    return done.stdout, (folder / "r.html").as_uri()


@pytest.fixture(scope="module")
def with_a_wide_sweep(tmp_path_factory):
    """The sample's first jobs, and one of 128 pods, which ip-sort cannot place on 64 nodes."""
    folder = tmp_path_factory.mktemp("sweep")
    first = Path("examples/replay/jobs.csv").read_text().splitlines()[:41]
    (folder / "jobs.csv").write_text("\n".join([*first, "sweep-wide,20000,86400,128,1,30h,true"]))
    return simulate(folder, "--trace", folder / "jobs.csv", "--placer", "all", "--effort", "0")


def test_a_placer_that_leaves_a_job_unfinished_cannot_win(visit, with_a_wide_sweep):
    page = visit(with_a_wide_sweep[1])
    rows = page.get_by_label("Figures").locator("tbody tr")
    expect(rows.last.locator("th")).to_have_text("ip-sort not ranked")
    expect(rows.last.get_by_role("checkbox")).not_to_be_checked()
    expect(rows.last.locator(".best")).to_have_count(0)
    expect(page.locator("h1")).not_to_contain_text("ip-sort")
    expect(page.locator("h1 + p")).to_contain_text("ip-sort is not ranked: its times leave out sweep-wide")
    expect(page.get_by_label("Never finished").locator("tbody td")).to_contain_text(["sweep-wide", "ip-sort"])
    assert page.locator("h1").inner_text() in with_a_wide_sweep[0]


def test_a_refused_job_is_drawn_as_refused_and_the_best_runs_first(visit, with_a_wide_sweep):
    page = visit(with_a_wide_sweep[1])
    names = page.get_by_label("Figures").locator("tbody th").all_inner_texts()
    assert page.locator("h1").inner_text().startswith(names[0])
    assert page.locator("#timeline option:checked").all_inner_texts() == names[:2]
    expect(page.locator(".refused")).to_have_count(0)
    page.get_by_label("Second timeline").select_option(label="ip-sort")
    expect(page.locator(".lane:has(.refused) .waiting")).to_have_count(0)
    expect(page.locator(".lane:has(.refused)")).to_contain_text("sweep-wide")
    expect(page.locator("#timeline p")).to_have_text(re.compile(r"× sweep-wide is refused: \w+"))


def test_every_figure_of_the_terminal_is_in_view_and_gpus_held_are_not_ranked(visit, with_a_wide_sweep):
    text, address = with_a_wide_sweep
    page = visit(address)
    _, placers, *lines = (re.split(r"  +", line.strip()) for line in text.split("\n\n")[0].splitlines())
    figures = page.get_by_label("Figures")
    expect(figures.locator("thead button")).to_have_text([label for label, *_ in lines])
    for at, placer in enumerate(placers, 1):
        expect(figures.locator("tr", has_text=placer).locator("td")).to_have_text(
            [line[at] for line in lines]
        )
    held = [label for label, *_ in lines].index("GPUs held") + 2
    expect(figures.locator(f"td:nth-child({held}).best")).to_have_count(0)
    assert text.splitlines()[0] == page.locator("#subject").inner_text()
    assert "improved on its greedy plan" in page.get_by_label("Conditions").inner_text()
    assert hidden_cells(page) == [] and serious_faults(page) == []


def test_timeline_labels_are_whole(visit, with_a_wide_sweep):
    labels = visit(with_a_wide_sweep[1]).locator("#timeline svg").first.locator("text[text-anchor=end]")
    expect(labels.first).to_have_text("tune-1")
    assert max(map(len, labels.all_text_contents())) > 6 and "…" not in "".join(labels.all_text_contents())


def test_policies_side_by_side(visit, tmp_path):
    policies = {HOSTILE: "fifo", "fair": "max_min_fairness_perf"}
    results = closeknit.compare_policies(policy=policies, jobs=12, load=["50%", "200%"], seed=[0, 1])
    results.save(tmp_path / "r.html")
    page = visit((tmp_path / "r.html").as_uri())

    def mean(*key):
        return sum(row["avgJctHours"] for row in results.figures() if (row["policy"], row["load"]) == key) / 2

    gain = 1 - mean("fair", "200%") / mean(HOSTILE, "200%")
    answer = (
        f"At a load of 200%: fair wins, with a mean completion time {gain:.1%} shorter than under {HOSTILE}"
    )
    expect(page.locator("h1")).to_have_text(answer)
    expect(page.get_by_label("Conditions")).to_contain_text("jobssyntheticload50% and 200%seeds0 and 1")
    rows, curves = page.locator("tbody tr"), page.get_by_role("img", name="Completion times").locator("path")
    expect(rows.nth(1)).to_contain_text(f"{HOSTILE} at 50%{mean(HOSTILE, '50%'):.2f} h ±")
    expect(curves).to_have_count(2)
    rows.first.get_by_role("checkbox").check()
    expect(curves).to_have_count(3)
    expect(page.get_by_role("img", name="Mean JCT by load").locator("circle")).to_have_count(4)
    page.get_by_role("button", name="utilisation").click()
    expect(page.get_by_role("button", name="utilisation")).to_be_focused()
    shares = [float(text[:-1]) for text in rows.locator("td:nth-child(5)").all_inner_texts()]
    assert shares[0] <= shares[1] and shares[2] <= shares[3]
    page.get_by_label("First timeline").select_option(label="fair at 50%")
    expect(page.get_by_role("img", name="Jobs of fair at 50%").locator(".lane")).to_have_count(12)


def test_on_a_phone_names_stay_beside_their_figures_and_the_conditions_are_stated(visit, tmp_path):
    flags = ["--synthetic", "llm", "--jobs", "9", "--effort", "0", "--seed", "7", "--fail-every", "30d"]
    page = visit(simulate(tmp_path, *flags, "--movable", "none")[1], viewport={"width": 375, "height": 800})
    expect(page.get_by_label("Conditions").locator("dd")).to_have_text(
        [
            "synthetic, of the llm mix",
            "85% of the GPU time",
            "7",
            "each node every 30d on average, for 1h",
            "no job may move",
        ]
    )
    expect(page.locator(".turn")).to_have_count(18)
    tables = page.get_by_label("Figures").locator("table")
    expect(tables.nth(1).locator("tbody th")).to_have_text(tables.first.locator("tbody th").all_inner_texts())
    assert hidden_cells(page) == [] and page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_sweep_of_placers_shows_the_spread_and_each_seed(visit, tmp_path):
    placers = {HOSTILE: "ip-sort", "kueue": "best-fit", "idle": lambda job, room: None}
    flags = {"synthetic": "llm", "jobs": 8, "seed": [3, 4, 5], "load": [0.6, 0.9]}
    results = closeknit.simulate("examples/replay/cluster.yaml", placer=placers, **flags)
    results.save(tmp_path / "r.html")
    page, row = visit((tmp_path / "r.html").as_uri()), results.figures()[-2]
    spread = f"{row['avgJctHoursMean']:.2f} h ± {row['avgJctHoursStd']:.2f}"
    expect(page.locator("tr", has_text="kueue at 90%").first).to_contain_text(spread)
    expect(page.locator("tr", has_text="idle at 90%").first).to_contain_text("not ranked0not known")
    expect(page.get_by_role("img", name="Mean JCT by seed").locator("circle")).to_have_count(2 * 3)
    expect(page.get_by_role("img", name="Mean JCT by load").locator(".range")).to_have_count(2 * 2)
    assert hidden_cells(page) == [] and serious_faults(page) == []
