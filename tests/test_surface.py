"""A program written against the manual of one release keeps working in every later one."""

import inspect
import re
from importlib import import_module

import pytest

from manual import ROOT
from manual.python import NAMES
from tests.surface import frozen, surface

_RAISED_BELOW = {"InputWarning": "closeknit.adapters.core"}
"""The readers that `adapters.read` imports give it, so it has to be defined below them."""


def test_nothing_public_has_gone_or_changed():
    assert sorted(frozen() - surface()) == []


def test_all_that_is_public_is_frozen():
    assert sorted(surface() - frozen()) == [], "if this is meant to be public: python -m tests.surface"


def test_the_written_pages_name_every_public_name():
    pages = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [name for names in NAMES.values() for name in names if not re.search(rf"\b{name}\b", pages)] == []


@pytest.mark.parametrize("module", NAMES)
def test_each_name_is_defined_where_the_manual_has_it(module):
    """It is no alias of something that has moved, or has another name by now."""
    for name in NAMES[module]:
        thing = getattr(import_module(module), name)
        if inspect.isfunction(thing) or inspect.isclass(thing):
            home = _RAISED_BELOW.get(name, module)
            assert f"{thing.__module__}.".startswith(f"{home}.") and thing.__name__ == name, thing
