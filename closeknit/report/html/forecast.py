"""The report of a question about time."""

from closeknit.ask.forecasts import ForecastResult
from closeknit.models.arguments import checked
from closeknit.report.content.brief import Brief
from closeknit.report.content.forecasts import brief
from closeknit.report.html.savable import SavablePage
from closeknit.report.html.shell import document


class ForecastReport(SavablePage):
    """The page for the answer to a question about time, such as that of `ask.start_times`."""

    @checked
    def __init__(self, answer: ForecastResult) -> None:
        self._brief = brief(answer)

    def html(self) -> str:
        """One page that needs no network."""
        return brief_page(self._brief)

    def __repr__(self) -> str:
        return f"<ForecastReport: {self._brief.headline}>"


def brief_page(content: Brief) -> str:
    return document(content.headline, ("brief.css",), "brief-file.js", content)
