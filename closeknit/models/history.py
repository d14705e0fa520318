"""The gangs that have finished, from which a round learns how long gangs really run."""

from typing import Annotated

from pydantic import Field

from closeknit.models.document import Document, unstated
from closeknit.models.units import Duration


class FinishedGang(Document):
    """A gang of the past, from which run times are learnt."""

    ran: Duration
    """How long it ran."""
    estimate: Duration | None = Field(default=None, exclude_if=unstated)
    """Its `duration` before it started."""
    gpus: Annotated[float, Field(ge=0, le=1e9)] = 1
    """Of all its pods."""
