"""The report, as a file or in a notebook."""

from pathlib import Path
from typing import Self

from markupsafe import Markup

from closeknit.adapters.core.files import save
from closeknit.models import Plan, Round
from closeknit.models.arguments import checked
from closeknit.planning.whatif import Comparison
from closeknit.report.html.shell import document, framed
from closeknit.report.html.viewer import view_of_comparison, view_of_plan

STYLES = ("answer.css", "map.css", "inspector.css")


class Report:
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
        body = Markup('<main id="report"></main><noscript>{}. The rest needs JavaScript.</noscript>')
        headline = self._headline()
        return document(headline, body.format(headline), styles=STYLES, script="file.js", data=self._view)

    @checked
    def save(self, path: str | Path) -> None:
        """Writes the whole page, or nothing."""
        save(path, self.html().encode())

    def _repr_html_(self) -> str:
        return framed(self.html())

    def _headline(self) -> str:
        return (self._view.comparison or self._view.cases[0].answer).headline

    def __repr__(self) -> str:
        return f"<Report: {self._headline()}>"
