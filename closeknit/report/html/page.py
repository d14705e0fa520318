"""The service's page, and what it is sent to draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from closeknit.adapters.writers.documents import write_plan
from closeknit.planning.whatif import Comparison
from closeknit.report.html.report import STYLES, view_of_comparison
from closeknit.report.html.shell import document


@dataclass(frozen=True)
class Example:
    name: str
    """The page fetches it from `examples/NAME`."""
    title: str
    about: str


def page(examples: Sequence[Example]) -> str:
    return document("What if", (*STYLES, "page.css"), "page.js", examples, served=True)


def page_answer(comparison: Comparison) -> bytes:
    """The plans come along as text, so that a download is the very plan that is on the screen."""
    plans = [write_plan(one.plan, "json") for one in comparison.scenarios]
    return orjson.dumps({"view": view_of_comparison(comparison), "plans": plans})
