"""The size of the report, and what it costs to write and to use. Also the picture in the docs.

python -m benchmarks.report [--picture docs/report.png]

The plans are greedy's, and each scenario drains one leaf. Times are CPU seconds: of Python to verify the
plans and write the file, and of the page's main thread in Chromium for the rest.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.browser import chromium
from closeknit import Report, solve
from closeknit.planning.generated import generate
from closeknit.planning.whatif import whatif

_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def _plan(family: str, size: str) -> Callable[[], Report]:
    round = generate(family, size, 1)
    return partial(Report, round, solve(round, 0))


def _scenarios(count: int) -> Callable[[], Report]:
    drains = [{"drain": f"s{number // 8}-l{number % 8}"} for number in range(count)]
    return partial(Report.of_scenarios, whatif(generate("busy", "10k", 1), drains, effort=0))


_CASES = {
    "busy 1k": partial(_plan, "busy", "1k"),
    "busy 10k": partial(_plan, "busy", "10k"),
    "islands 10k": partial(_plan, "islands", "10k"),
    "busy 10k, 20 scenarios": partial(_scenarios, 20),
    "busy 100k": partial(_plan, "busy", "100k"),
}


def _page(browser: Browser, height: int = 900) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": height})
    page.set_default_timeout(300_000)
    return page


def _in_browser(browser: Browser, path: Path) -> Iterator[float]:
    """CPU seconds of the page's main thread: to open, to select a gang, and for the slowest zoom."""
    with _page(browser) as page:
        page.goto(path.parent.as_uri())  # the counters restart in another process, so get there first
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def spent() -> float:
            page.evaluate(_PAINTED)
            page.evaluate(_PAINTED)  # a long map is painted one frame later
            metrics = session.send("Performance.getMetrics")["metrics"]
            return float(next(one["value"] for one in metrics if one["name"] == "ThreadTime"))

        def cost(action: Callable[[], object]) -> float:
            before = spent()
            action()
            return spent() - before

        yield cost(partial(page.goto, path.as_uri()))
        yield cost(partial(page.evaluate, "document.querySelector('.inspector .link').click()"))
        closer = "document.querySelector('[aria-label=\"Zoom in\"]')"
        zooms = []
        while not page.evaluate(f"{closer}.ariaDisabled === 'true'"):
            zooms.append(cost(partial(page.evaluate, f"{closer}.click()")))
        yield max(zooms, default=0)


def _table(browser: Browser, path: Path) -> None:
    print("| round | file | write | open | select | slowest zoom |\n|---|--:|--:|--:|--:|--:|")
    for name, prepare in _CASES.items():
        make = prepare()
        began = time.process_time()
        make().save(path)
        seconds = [time.process_time() - began, *_in_browser(browser, path)]
        cells = [name, f"{path.stat().st_size / 1e6:.2f} MB", *(f"{one:.2f} s" for one in seconds)]
        print(f"| {' | '.join(cells)} |", flush=True)


def _picture(browser: Browser, path: Path, picture: Path) -> None:
    round = generate("busy", "10k", 1)
    round = round.model_copy(update={"options": round.options.model_copy(update={"effort": 1000})})
    Report(round, solve(round)).save(path)
    with _page(browser, height=1040) as page:
        page.goto(path.as_uri())
        page.screenshot(path=picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="take the picture, in place of measuring")
    picture = parser.parse_args().picture
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        if picture:
            _picture(browser, Path(folder) / "report.html", picture)
        else:
            _table(browser, Path(folder) / "report.html")


if __name__ == "__main__":
    main()
