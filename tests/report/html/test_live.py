import pytest
from playwright.sync_api import expect

from closeknit.adapters.kubernetes import Settings
from closeknit.binder.shadow.store import read_record
from closeknit.kube.health import serving
from closeknit.report.html.live import LivePages
from deploy.local.control_plane import free_port
from tests.binder.filled_cache import QUICK, FilledCache, placed
from tests.binder.shadow.test_store import SAMPLE

MARKUP = "<img src=x>"


@pytest.fixture
def cluster():
    """`wide` starves, and reserves the cluster."""
    cluster = FilledCache(2, 2, translation=Settings(options=QUICK.replace(starvation_after=60)))
    cluster.put(
        placed(MARKUP, ["a0", "b0"]), placed("no-gpus", ["a1"], gpus=0), placed("wide", [None] * 4), age=600
    )
    return cluster


@pytest.fixture
def url(cluster):
    pages, port = LivePages(cluster.metrics.board, False, read_record(SAMPLE).report), free_port()
    with serving(cluster.metrics, "127.0.0.1", port, pages.answer):
        yield f"http://127.0.0.1:{port}/"


def rows(page, title):
    return page.get_by_role("region", name=title, exact=True).locator("tbody tr")


def test_the_map_follows_the_cluster_and_keeps_the_selection(cluster, url, visit):
    cluster.metrics.board.leader = "closeknit-binder-x7_0a1b"
    page = visit(url)
    expect(page.locator("main")).to_contain_text("The map is on the leader, closeknit-binder-x7.")

    cluster.overview()
    expect(page.locator("h1")).to_have_text("16 of 32 GPUs are in use, and 1 gang waits")
    expect(rows(page, "Waiting")).to_contain_text(["needs 4 pods of 8 GPUs"])
    expect(rows(page, "Held and reserved")).to_contain_text(["a[0-1],b[0-1]"])
    details = page.get_by_label("Details")
    expect(details.locator("tbody tr")).to_contain_text([f"default/{MARKUP}"])
    expect(page.get_by_role("list", name="Key")).to_contain_text("reserved")
    expect(page.locator("main")).not_to_contain_text("the plan")
    rows(page, "Waiting").get_by_role("button").click()

    cluster.remove(f"{MARKUP}-0", f"{MARKUP}-1")
    cluster.overview()
    expect(rows(page, "Last decisions")).to_contain_text(["place", "reserve"])
    expect(details.locator("h3")).to_have_text("gang default/wide")


def test_the_shadow_report_leads_with_its_answer(cluster, url, visit):
    cluster.overview()
    page = visit(url)
    page.get_by_role("link", name="What closeknit would have changed").click()
    expect(page.locator("h1")).to_have_text("closeknit would have placed 2 gangs on 4 hops, against 8")
    expect(rows(page, "Totals").first.locator("td")).to_have_text(["hops", "8", "4", ""])
    expect(rows(page, "Half-started gangs")).to_contain_text(["default/stuck"])
    expect(page.get_by_role("region", name="What it cannot know")).to_contain_text("How fast")
