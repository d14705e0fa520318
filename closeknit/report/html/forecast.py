"""The report of a question about time."""

from pathlib import Path

from closeknit.adapters.core.files import save
from closeknit.ask.forecasts import ForecastResult
from closeknit.models.arguments import checked
from closeknit.report.content.brief import Brief
from closeknit.report.content.forecasts import brief
from closeknit.report.html.shell import document, framed


class ForecastReport:
    @checked
    def __init__(self, answer: ForecastResult) -> None:
        self._brief = brief(answer)

    def html(self) -> str:
        """One page that needs no network."""
        return brief_page(self._brief)

    @checked
    def save(self, path: str | Path) -> None:
        """Writes the whole page, or nothing."""
        save(path, self.html().encode())

    def _repr_html_(self) -> str:
        return framed(self.html())

    def __repr__(self) -> str:
        return f"<ForecastReport: {self._brief.headline}>"


def brief_page(content: Brief) -> str:
    return document(content.headline, ("brief.css",), "brief-file.js", content)
