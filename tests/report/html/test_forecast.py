import pytest
from playwright.sync_api import expect

from closeknit import ForecastReport, ask
from tests.ask.snapshots import running, snapshot, trace_file, waiting

ODD = "<img src=x onerror=alert(1)>"
ROUND = snapshot(running(ODD, "a1,b1", "9h", queue="vision"), waiting("next", 8, "1h"), scheduler="slurm")
QUESTIONS = {
    "when": (lambda _: ask.start_times(ROUND), f"the end of {ODD}"),
    "maintenance": (lambda _: ask.maintenance_cost(ROUND, "a", "2h", "1h"), "it is stopped"),
    "capacity": (lambda _: ask.capacity_gain(ROUND, [{"name": ODD, "add": {"racks": 1}}]), ODD),
    "misplaced": (lambda _: ask.badly_placed(ROUND), ODD),
    "savings": (lambda trace: ask.past_savings(ROUND, trace), "as it happened"),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_report_leads_with_its_answer_and_lists_its_assumptions(visit, tmp_path, question):
    asked, cell = QUESTIONS[question]
    answer = asked(trace_file(tmp_path, ["j,0,1h,2,8,1h"], "name,arrival,duration,replicas,gpus,start"))
    ForecastReport(answer).save(tmp_path / "answer.html")
    page = visit((tmp_path / "answer.html").as_uri(), viewport={"width": 375, "height": 700})
    assert answer.summary.startswith(page.get_by_role("heading", level=1).inner_text())
    expect(page.get_by_role("listitem")).to_have_text(list(answer.assumptions))
    expect(page.locator("table").first).to_contain_text(cell)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
