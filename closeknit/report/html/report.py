"""The report, as a file or in a notebook."""

from typing import Self

from closeknit.models import Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.document import collector_paused
from closeknit.planning.whatif import Comparison
from closeknit.report.html.case import CaseBuilder
from closeknit.report.html.savable import SavablePage
from closeknit.report.html.scenarios import side_by_side
from closeknit.report.html.shell import document
from closeknit.report.html.view import Listings, ReportView

STYLES = ("answer.css", "map.css", "inspector.css")


class Report(SavablePage):
    """A plan, drawn on its cluster. The plan must be valid for the round."""

    @checked
    def __init__(self, round: Round, plan: Plan) -> None:
        self._view = view_of_plan(round, plan)

    @classmethod
    @checked
    def of_scenarios(cls, comparison: Comparison) -> Self:
        """Side by side with today."""
        report = cls.__new__(cls)
        report._view = view_of_comparison(comparison)
        return report

    def html(self) -> str:
        """One page that needs no network."""
        return document(self._headline(), STYLES, "file.js", self._view)

    def _headline(self) -> str:
        return (self._view.comparison or self._view.cases[0].answer).headline

    def __repr__(self) -> str:
        return f"<Report: {self._headline()}>"


def view_of_plan(round: Round, plan: Plan) -> ReportView:
    lists = Listings()
    with collector_paused():
        return lists.view([CaseBuilder(round, plan, lists).view()], None)


def view_of_comparison(comparison: Comparison) -> ReportView:
    """Today alone is shown as a plan is."""
    today = comparison.scenarios[0].round
    if len(comparison.scenarios) == 1 and not comparison.unfinished:
        return view_of_plan(today, comparison.scenarios[0].plan)
    lists = Listings()
    with collector_paused():
        cases = [CaseBuilder(one.round, one.plan, lists).scenario(one, today) for one in comparison.scenarios]
        return lists.view(cases, side_by_side(comparison))
