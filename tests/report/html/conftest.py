import pytest
from playwright.sync_api import expect

from benchmarks import browser as browsers
from benchmarks.served import served
from tests.report.html.steps import TOKEN

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser(program):
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    program(browsers.find(), browsers.INSTALL)
    with browsers.chromium() as running:
        yield running


@pytest.fixture
def faults():
    """Console messages, exceptions, dialogs and outside requests. A test removes those that it expects."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def visit(browser, faults):
    """Opens a URL. Only addresses that begin with it, or with one of `home`, may be requested."""
    contexts = []

    def open_page(url, home=(), **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE)
        inside = (url, *home, "data:", "blob:")
        context.on("request", lambda request: request.url.startswith(inside) or faults.append(request.url))
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()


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
