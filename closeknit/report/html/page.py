"""The service's page, and what it is sent to draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson
from markupsafe import Markup

from closeknit.adapters.writers.documents import write_plan
from closeknit.planning.whatif import Comparison
from closeknit.report.html.report import STYLES
from closeknit.report.html.shell import document
from closeknit.report.html.viewer import view_of_comparison

_BODY = Markup(
    '<div id="desk"></div><main id="report"></main><noscript>This page needs JavaScript.</noscript>'
)


@dataclass(frozen=True)
class Example:
    name: str
    """The page fetches it from `examples/NAME`."""
    title: str
    about: str


def page(examples: Sequence[Example]) -> str:
    styles = (*STYLES, "page.css")
    return document("What if", _BODY, styles=styles, script="page.js", data=examples, served=True)


def page_answer(comparison: Comparison) -> bytes:
    """The plans come along as text, so that a download is the very plan that is on the screen."""
    plans = [write_plan(one.plan, "json") for one in comparison.scenarios]
    return orjson.dumps({"view": view_of_comparison(comparison), "plans": plans})
