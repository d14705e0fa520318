"""What every result that is a page can do: be saved, and show itself in a notebook."""

from abc import ABC, abstractmethod
from pathlib import Path

from closeknit.adapters.core.files import save
from closeknit.models.arguments import checked
from closeknit.report.html.shell import framed


class SavablePage(ABC):
    @abstractmethod
    def html(self) -> str:
        """One page that needs no network."""

    @checked
    def save(self, path: str | Path) -> None:
        """Writes the whole page, or nothing."""
        save(path, self.html().encode())

    def _repr_html_(self) -> str:
        return framed(self.html())
