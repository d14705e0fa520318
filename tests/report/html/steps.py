"""What a planner does on the page."""

from pathlib import Path

from playwright.sync_api import expect

from closeknit.planning.whatif.reading import scenarios_from

TOKEN = "a-token-for-this-test"


def read_scenarios(path):
    return [one.scenario for one in scenarios_from(str(path), Path(path).read_bytes())]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, *paths):
    page.locator("input[type=file]").set_input_files(paths)


def drop(page, name, text):
    files = """([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    }"""
    data = list(text if isinstance(text, bytes) else text.encode())
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(files, [name, data])})
    settle(page)


def download(page, what, folder):
    with page.expect_download() as coming:
        press(page, what)
    path = folder / coming.value.suggested_filename
    coming.value.save_as(path)
    return path


def settle(page):
    expect(page.get_by_role("progressbar")).to_be_hidden()


def solve(page):
    press(page, "Solve again")
    settle(page)


def find(page, name):
    page.get_by_label("Search").fill(name)
    page.keyboard.press("Enter")
    return page.get_by_label("Details")


def drain(page, leaf):
    press(page, f"leaf {leaf}")
    press(page, "Drain")


def ask(page, question, **fields):
    """In the open dialog. It gives the answer."""
    page.get_by_label("Question").select_option(label=question)
    for label, text in fields.items():
        page.get_by_role("dialog").get_by_role("textbox", name=label).fill(text)
    page.get_by_role("dialog").get_by_role("button", name="Ask").click()
    settle(page)
    assert page.get_by_role("dialog").locator(".fault").inner_text() == ""
    return page.locator(".brief")


def changes(page):
    return page.get_by_label("Changes").locator(".tag")


def scenarios(page):
    """Those that stand side by side."""
    return page.locator(".scenarios table").first.locator("tbody th")


def refused(faults, status):
    """Chromium logs every refused request, which is all that the console may hold."""
    assert {str(status) in fault for fault in faults} == {True}
    faults.clear()
