"""What the questions return."""

from pydantic import Field

from closeknit.models import Pod
from closeknit.models.document import Document
from closeknit.models.plan import Gpus
from closeknit.models.round import Version
from closeknit.planning.whatif import Displaced, Scenario


class QuestionResult(Document):
    version: Version = 1
    summary: str
    proven: bool
    """If not, the summary states the gap."""
    interrupted: bool = False
    """By Ctrl-C. It holds what was found until then."""

    def __str__(self) -> str:
        return self.summary


class Fit(Document):
    level: str | None = None
    """The gang stays in one domain of it. `None` is the whole cluster."""
    pods: int
    """Of the role that grows."""
    gpus: Gpus
    """Of the whole gang."""
    bound: int
    """No more pods fit."""
    domain: str | None = None
    placement: tuple[Pod, ...] = ()


class LargestGang(QuestionResult):
    role: str
    levels: tuple[Fit, ...]


class Move(Document):
    gang: str
    gpus: Gpus
    from_: tuple[str, ...] = Field(alias="from")
    pods: tuple[Pod, ...]
    """Its new places."""


class FewestMoves(QuestionResult):
    gpus: Gpus | None = None
    """Moved. `None` if no way was found."""
    bound: Gpus | None = None
    """No way moves fewer. `None` if there is none."""
    moves: tuple[Move, ...] = ()
    placement: tuple[Pod, ...] = ()
    """The gang's new pods."""


class FewestNodes(QuestionResult):
    nodes: int | None = None
    """Added. `None` if no way was found."""
    bound: int | None = None
    """No way adds fewer. `None` if there is none."""
    scenario: Scenario | None = None
    """It adds them."""
    placement: tuple[Pod, ...] = ()


class FreeUnits(Document):
    unit: str
    """`island`, `node` or a level."""
    before: int
    after: int


class Defragmentation(QuestionResult):
    unit: str
    freed: int
    """Those that are whole and free afterwards, less those that are now."""
    bound: int
    """No moves within the budget free more."""
    gpus: Gpus
    """Moved."""
    whole: tuple[FreeUnits, ...]
    moves: tuple[Move, ...]


class Failure(Document):
    """The worst at one level."""

    level: str
    domain: str
    nodes: int
    stopped_gpus: Gpus
    """The minimums of the gangs that it leaves below their minimum."""
    down_gpus: Gpus
    """So many of these are proven to find no room to restart."""
    bound: Gpus
    """No failure at this level leaves more down."""
    down: tuple[str, ...]
    """The gangs that the best plan found does not restart."""


class WorstFailures(QuestionResult):
    levels: tuple[Failure, ...]


class CheapestDrain(QuestionResult):
    nodes: tuple[str, ...]
    gpus: Gpus
    """All that the gangs on these nodes hold, there and elsewhere."""
    bound: Gpus
    """No choice of so many nodes disturbs fewer."""
    displaced: tuple[Displaced, ...]
    """What becomes of those gangs in the next round."""
