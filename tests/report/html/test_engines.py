"""The main paths in other browsers: the reports from `file://`, and the page behind a proxy."""

from pathlib import Path

import pytest
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import closeknit
from benchmarks.served import served
from closeknit import Report, Round
from tests.report.html import engines
from tests.report.html.looks import HIDDEN_CELLS, OVERPRINTED
from tests.report.html.rounds import hebrew_round, japanese_round
from tests.sampling import is_whole

pytestmark = pytest.mark.proof
ENGINES = ["webkit", "firefox"] if is_whole() else ["webkit"]
_DROP = """const dataTransfer = new DataTransfer();
for (const [name, text] of Object.entries(arguments[0])) dataTransfer.items.add(new File([text], name));
document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));"""


class Tab:
    """Each step waits for what it needs."""

    def __init__(self, browser):
        self.browser = browser

    def until(self, condition):
        wait = WebDriverWait(self.browser, 120, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def value(self, script):
        return self.browser.execute_script(f"return {script}")

    def shows(self, selector, text):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent).join('|')"
        self.until(lambda: text in self.browser.execute_script(script, selector))

    def press(self, name):
        path = f"//button[.='{name}' or @aria-label='{name}'][not(@aria-disabled='true')]"
        self.until(lambda: self.browser.find_element(By.XPATH, path).send_keys(Keys.ENTER) or True)

    def type(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def find(self, name):
        self.value("document.querySelector('.search input').value = ''")
        self.browser.find_element(By.CSS_SELECTOR, ".search input").send_keys(name, Keys.ENTER)

    def drop(self, files):
        self.browser.execute_script(_DROP, files)

    def open(self, report, path):
        report.save(path)
        self.browser.get(path.as_uri())


@pytest.fixture(scope="module", params=ENGINES)
def tab(request, program):
    with getattr(engines, request.param)(program) as browser:
        browser.set_window_size(1280, 1000)
        yield Tab(browser)


def test_a_comparison_from_a_file(tab, tmp_path):
    scenarios = [{"drain": "c2"}, {"fail": "c"}]
    comparison = closeknit.whatif(closeknit.read("examples/tenants.yaml"), scenarios, effort=100)
    tab.open(Report.of_scenarios(comparison), tmp_path / "report.html")
    tab.shows("[aria-label=Displaced] h2", "1 gang, 8 GPUs")
    tab.until(lambda: tab.value(HIDDEN_CELLS) == [])
    tab.press("today")
    tab.browser.refresh()
    tab.shows(".headline h2", "today: ")
    tab.find("sweep")
    tab.shows(".inspector", "Ranks before the plan")
    tab.find("notebook")
    tab.shows(".inspector", "Ranks after the plan")
    tab.type(Keys.ESCAPE)
    tab.shows(".inspector h3", "Placed by the plan")
    assert tab.value("document.activeElement !== document.body")


def test_names_in_other_scripts(tab, tmp_path):
    japanese, hebrew = (
        Round.parse(one).with_options(effort=100) for one in (japanese_round(), hebrew_round())
    )
    tab.open(Report(japanese, closeknit.solve(japanese)), tmp_path / "japanese.html")
    tab.shows(".node-name", "東京")
    assert tab.value(OVERPRINTED) == []
    tab.open(Report(hebrew, closeknit.solve(hebrew)), tmp_path / "hebrew.html")
    tab.shows("[aria-label=Evicted]", "אלף → בית")
    source, target = tab.value(
        "[...document.querySelectorAll('.displaced bdi')].map((one) => one.offsetLeft)"
    )
    assert source < target


def test_a_replay_from_a_file(tab, tmp_path):
    tab.open(
        closeknit.compare_policies(policy=["fifo", "max_min_fairness_perf"], jobs=6), tmp_path / "r.html"
    )
    tab.shows("h1", "wins, with a mean completion time")
    tab.until(lambda: tab.value("document.querySelectorAll('.lane').length") == 12)
    assert tab.value(HIDDEN_CELLS) == []


def test_the_page_behind_a_proxy_with_tls_and_a_prefix(tab, program, tmp_path):
    with served("--workers", "1") as service, engines.proxied(program, service.url, tmp_path) as address:
        tab.browser.get(address)
        tab.browser.find_element(By.XPATH, "//button[b='Two leaves']").click()
        tab.shows("h1", "4 gangs start")
        tab.drop({"bad.yaml": "nodes: [a1\n"})
        tab.shows(".fault", "bad.yaml:")
        tab.drop({name: Path("fixtures/slurm", name).read_text() for name in ("topology.conf", "jobs.yaml")})
        tab.shows("#subject", "128 GPUs")
        for name in ("leaf rack4", "Add another leaf", "Solve again"):
            tab.press(name)
        tab.shows(".headline", "4 nodes with 32 GPUs new")
        tab.browser.refresh()
        tab.shows(".headline", "4 nodes with 32 GPUs new")
        tab.press("Remove add 1 rack like rack4")
        tab.press("Undo")
        tab.shows(".changes", "add 1 rack like rack4")
        tab.find("too-wide")
        tab.press("When does it start?")
        tab.shows(".brief h1", "too-wide")
        tab.type(Keys.ESCAPE)
        tab.until(lambda: tab.value("document.activeElement.textContent") == "When does it start?")
