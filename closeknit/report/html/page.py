"""The service's page, and what it is sent to draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import orjson

from closeknit.adapters.writers.documents import write_plan
from closeknit.ask.answers import QuestionResult
from closeknit.ask.forecasts import ForecastResult
from closeknit.planning.whatif import Comparison
from closeknit.report.content import answers, forecasts
from closeknit.report.html.forecast import brief_page
from closeknit.report.html.report import STYLES, view_of_comparison
from closeknit.report.html.shell import document


@dataclass(frozen=True)
class Example:
    name: str
    """The page fetches it from `examples/NAME`."""
    title: str
    about: str


def page(examples: Sequence[Example]) -> str:
    return document("What if", (*STYLES, "brief.css", "page.css"), "page.js", examples, served=True)


def page_answer(comparison: Comparison) -> bytes:
    """The plans come along as text, so that a download is the very plan that is on the screen."""
    plans = [write_plan(one.plan, "json") for one in comparison.scenarios]
    return orjson.dumps({"view": view_of_comparison(comparison), "plans": plans})


def page_brief(answer: QuestionResult | ForecastResult, scenario: str | None) -> bytes:
    """The report comes along, as an answer that samples futures for some seconds may not come twice."""
    brief = forecasts.brief(answer) if isinstance(answer, ForecastResult) else answers.brief(answer)
    if scenario is not None:
        brief = replace(brief, assumptions=[f"The scenario “{scenario}” has happened.", *brief.assumptions])
    return orjson.dumps({"brief": brief, "report": brief_page(brief)})
