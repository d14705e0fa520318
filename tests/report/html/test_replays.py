"""The report of replays, in a real browser."""

import subprocess
import sys

from playwright.sync_api import expect

import closeknit

HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_policies_side_by_side(visit, tmp_path):
    policies = {HOSTILE: "fifo", "fair": "max_min_fairness_perf"}
    results = closeknit.compare_policies(policy=policies, jobs=12, load=["50%", "200%"], seed=[0, 1])
    results.save(tmp_path / "r.html")
    page = visit((tmp_path / "r.html").as_uri())
    expect(page.locator("h1")).to_contain_text("12 synthetic jobs")
    rows, curves = page.locator("tbody tr"), page.get_by_role("img", name="Completion times").locator("path")
    mean = sum(
        row["avgJctHours"] for row in results.figures() if (row["policy"], row["load"]) == (HOSTILE, "50%")
    )
    expect(rows.first).to_contain_text(f"{HOSTILE} at 50%{mean / 2:.2f} h ±")
    expect(curves).to_have_count(2)
    rows.first.get_by_role("checkbox").check()
    expect(curves).to_have_count(3)
    expect(page.get_by_role("img", name="Mean JCT by load").locator("circle")).to_have_count(4)
    page.get_by_role("button", name="mean JCT").click()
    expect(rows.first).to_contain_text("fair at 50%")
    page.get_by_label("First timeline").select_option(label="fair at 50%")
    expect(page.get_by_role("img", name="Jobs of fair at 50%").locator(".lane")).to_have_count(12)


def test_placers_side_by_side_on_a_phone(visit, tmp_path):
    flags = ["-c", "examples/replay/cluster.yaml", "--synthetic", "llm", "--jobs", "9", "--effort", "0"]
    command = [sys.executable, "-m", "closeknit", "simulate", *flags, "--report", tmp_path / "r.html"]
    subprocess.run(command, check=True, capture_output=True)
    page = visit((tmp_path / "r.html").as_uri(), viewport={"width": 380, "height": 800})
    expect(page.locator("tbody th")).to_have_text(["solver", "best-fit"])
    expect(page.locator(".turn")).to_have_count(18)
    assert page.evaluate("document.documentElement.scrollWidth") == 380
