"""What is wrong with the way that a page looks."""

from axe_playwright_python.sync_playwright import Axe

HIDDEN_CELLS = """[...document.querySelectorAll(".folded :is(th, td)")]
  .filter((cell) => cell.getBoundingClientRect().right > 1 + document.documentElement.clientWidth
    || cell.getBoundingClientRect().right > 1 + cell.closest(".folded").getBoundingClientRect().right)
  .map((cell) => cell.textContent)"""
OVERPRINTED = """(() => {
  const texts = [...document.querySelectorAll(".map text")]
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
  return texts.filter(([, a]) => texts.some(([, b]) => a !== b && meet(a, b))).map(([text]) => text);
})()"""


def hidden_cells(page):
    """Of the comparisons, once they have had their turn to draw."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(HIDDEN_CELLS)


def serious_faults(page):
    """By axe, in the light theme and in the dark."""
    found = []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        faults = Axe().run(page).response["violations"]
        serious = (fault for fault in faults if fault["impact"] in ("serious", "critical"))
        found += [(scheme, fault["id"], node["html"]) for fault in serious for node in fault["nodes"]]
    return found
