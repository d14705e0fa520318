"""The notebooks run in a real kernel, and the site that shows them works from a folder, in a real browser."""

import html
import re
import subprocess
import sys
from contextlib import suppress

import pytest
import yaml
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

from benchmarks import browser as browsers
from deploy.local.control_plane import until
from manual import ROOT, notebooks, sources
from manual.python import NAMES
from tests.surface import SHOWN

SAYS = {
    "compare-policies": "short first at 300%",
    "place-a-job": "Adding 16 nodes like gpu",
    "plan-capacity": "No way moves fewer GPUs.",
    "solver-and-greedy": "excess hops by greedy",
    "write-a-placer": 'it breaks the rule "devices"',
}
each_notebook = pytest.mark.parametrize("path", notebooks.NOTEBOOKS, ids=lambda path: path.stem)


def build(home, **settings):
    settings = {"INHERIT": str(ROOT / "mkdocs.yml"), "docs_dir": "manual", "site_dir": "site", **settings}
    (home / "mkdocs.yml").write_text(yaml.safe_dump(settings))
    command = [sys.executable, "-m", "mkdocs", "build"]
    return subprocess.run(command, cwd=home, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("site")
    sources.gather(home / "manual")
    (home / "closeknit").symlink_to(ROOT / "closeknit")
    done = build(home)
    assert done.returncode == 0, done.stderr
    return home / "site"


@each_notebook
def test_a_notebook_runs_and_displays_a_report(path):
    outputs = [one for cell in notebooks.executed(path, afresh=True).cells for one in cell.get("outputs", ())]
    assert SAYS[path.stem] in "".join(output.get("text", "") for output in outputs)
    assert any("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs)


@each_notebook
def test_a_notebook_uses_only_the_public_names_and_stores_no_output(path):
    cells = [cell for cell in notebooks.read(path).cells if cell.cell_type == "code"]
    used = set(re.findall(r"\b(?:closeknit|ask)(?:\.\w+)+", "\n".join(cell.source for cell in cells)))
    public = {*NAMES, *(f"{module}.{name}" for module, names in NAMES.items() for name in names)}
    names = {"closeknit." + name.removeprefix("closeknit.") for name in used}
    assert names and not [one for one in names if one not in public and not re.match(r"\w+\.[A-Z]", one)]
    assert not any(cell.outputs for cell in cells)


@pytest.mark.parametrize("part", SHOWN, ids=lambda part: part.__name__)
def test_the_site_shows_all_that_is_public(part, site):
    """As code and as a whole word."""
    pages = (one.read_text() for one in [*site.glob("[a-z]*.html"), *site.glob("generated/*.html")])
    marked = [
        code for page in pages for code in re.findall(r"(?s)<(?:code|h[23])\b.*?</(?:code|h[23])>", page)
    ]
    text = html.unescape(re.sub(r"<[^>]*>", "", "\n".join(marked)))

    def is_shown(word):
        return re.search(rf"(?<!\w){re.escape(word)}(?![\w-])", text)

    assert [line for line, word in part() if word and not is_shown(word)] == []


def test_search_leads_to_a_notebooks_output_with_nothing_from_another_host(site, program):
    program(browsers.find(), browsers.INSTALL)
    with browsers.chromium() as browser, browser.new_context(offline=True) as context:
        page, fetched = context.new_page(), []
        page.set_default_timeout(300_000)
        context.on("request", lambda request: fetched.append(request.url))
        page.goto((site / "index.html").as_uri())
        box = page.get_by_role("textbox", name="Search")
        result = page.locator(".md-search-result__link[href*=place-a-job]").first

        def is_found():
            """What is typed before the search's worker is ready may be lost."""
            box.click()
            box.fill("")
            box.press_sequentially("mixture")
            with suppress(PlaywrightTimeoutError):
                result.wait_for(timeout=10_000)
            return result.is_visible()

        until(is_found, "the search", 300)
        result.click()
        expect(page.locator("article")).to_contain_text(SAYS["place-a-job"], timeout=300_000)
        assert page.frame_locator("article iframe").first.locator("h1").inner_text()
    assert [url for url in fetched if not url.startswith(("file:", "data:", "blob:"))] == []


def test_a_broken_link_or_anchor_fails_the_build(tmp_path):
    (tmp_path / "manual").mkdir()
    (tmp_path / "manual" / "index.md").write_text("# Here\n\n[a](gone.md) [b](#there) [c](#here)")
    done = build(tmp_path, nav=["index.md"], plugins=[])
    assert done.returncode and "Aborted with 2 warnings" in done.stdout
