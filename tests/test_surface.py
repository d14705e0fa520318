"""A program written against the manual of one release keeps working in every later one."""

import inspect
import re
from importlib import import_module

import pytest

from tests.surface import NAMES, ROOT, SHOWN, frozen, surface

_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_CODE = "\n".join(
    code for page in _PAGES for code in re.findall(r"(?s:```.*?```)|`[^`\n]+`", page.read_text())
)
_RAISED_BELOW = {"InputWarning": "closeknit.adapters.core"}
"""The readers that `adapters.read` imports give it, so it has to be defined below them."""


def test_nothing_public_has_gone_or_changed():
    assert sorted(frozen() - surface()) == []


def test_all_that_is_public_is_frozen():
    assert sorted(surface() - frozen()) == [], "if this is meant to be public: python -m tests.surface"


@pytest.mark.parametrize("part", SHOWN, ids=lambda part: part.__name__)
def test_the_manual_shows_all_that_is_public(part):
    """As code and as a whole word. A metric's prefix may stand before it."""

    def is_shown(word):
        return re.search(rf"(?:(?<!\w)|(?<=closeknit_)){re.escape(word)}(?![\w-])", _CODE)

    assert [line for line, word in part() if word and not is_shown(word)] == []


def test_the_python_page_lists_every_public_name():
    page = (ROOT / "docs" / "python.md").read_text()
    assert [name for names in NAMES.values() for name in names if name not in page] == []


@pytest.mark.parametrize("module", NAMES)
def test_each_name_is_defined_where_the_manual_has_it(module):
    """It is no alias of something that has moved, or has another name by now."""
    for name in NAMES[module]:
        thing = getattr(import_module(module), name)
        if inspect.isfunction(thing) or inspect.isclass(thing):
            home = _RAISED_BELOW.get(name, module)
            assert f"{thing.__module__}.".startswith(f"{home}.") and thing.__name__ == name, thing
