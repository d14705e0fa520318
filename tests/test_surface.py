"""A program written against one release keeps working in every later one."""

from pathlib import Path

from tests.surface import NAMES, frozen, surface


def test_nothing_public_has_gone_or_changed():
    assert sorted(frozen() - surface()) == []


def test_all_that_is_public_is_frozen():
    assert sorted(surface() - frozen()) == [], "if this is meant to be public: python -m tests.surface"


def test_the_manual_lists_every_public_name():
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    assert [name for names in NAMES.values() for name in names if name not in page] == []
