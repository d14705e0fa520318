"""What the questions about time return. Times are seconds from the snapshot, unless they are named hours."""

from datetime import datetime

from closeknit.models import Pod
from closeknit.models.document import Document
from closeknit.models.plan import Gpus
from closeknit.models.round import Version


class ForecastResult(Document):
    version: Version = 1
    summary: str
    now: datetime | None = None
    """The snapshot's moment, if it states one."""
    assumptions: tuple[str, ...]
    interrupted: bool = False
    """By Ctrl-C. It holds what was found until then."""

    def __str__(self) -> str:
        return self.summary


class LikelyRange(Document):
    """`None` is never, or more than a year from now."""

    earliest: float | None = None
    median: float | None = None
    latest: float | None = None


class GangStart(Document):
    gang: str
    gpus: Gpus
    queue: str | None = None
    starts_in: float | None = None
    """If every job runs to its limit. `None` if it never starts then, as behind a job with no limit."""
    likely: LikelyRange | None = None
    waits_for: tuple[str, ...] = ()
    """The gangs that must end first, the last to end first."""
    reason: str
    nodes: tuple[str, ...] = ()
    """Where it starts then."""


class StartTimes(ForecastResult):
    placer: str
    futures: int
    """The sampled futures behind the ranges."""
    confidence: float | None = None
    """The share of starts that a range is to hold."""
    gangs: tuple[GangStart, ...]
    """The soonest first."""


class Delay(Document):
    gang: str
    gpus: Gpus
    stopped: bool
    """It runs on the nodes when they go down."""
    seconds: float | None = None
    """By which it ends later. `None` if it then never ends."""


class WindowCost(Document):
    starts_in: float
    gpu_hours_lost: float
    """Those of the closed nodes, those that stand idle because of them, and the work that is done twice."""
    gpu_hours_behind: float
    """The work that jobs have done less when it ends."""
    jobs_delayed: int
    jobs_stopped: int
    delays: tuple[Delay, ...]
    """The dearest first."""


class MaintenanceCost(ForecastResult):
    placer: str
    nodes: tuple[str, ...]
    duration: float
    gpu_hours_closed: float
    asked: WindowCost | None = None
    cheapest: WindowCost
    windows: tuple[WindowCost, ...]
    """All that were replayed, by start, and without their `delays`."""


class AccountFigures(Document):
    account: str | None = None
    """`None` is all jobs together."""
    jobs: int
    """Those that waited or were to come, and start in every scenario. The waits are theirs."""
    mean_wait_hours: float
    gpu_weighted_wait_hours: float
    p95_wait_hours: float
    gpu_hours: float
    """Of work done within the answer's `span`."""
    never_started: int


class ScenarioFigures(Document):
    name: str
    gpus: int
    utilization: float
    total: AccountFigures
    accounts: tuple[AccountFigures, ...]


class CapacityGain(ForecastResult):
    placer: str
    span: float
    scenarios: tuple[ScenarioFigures, ...]
    """Today first."""


class Mend(Document):
    """The gang restarts in a tighter place."""

    starts_in: float
    pods: tuple[Pod, ...]
    excess_hops: int
    moves: tuple[str, ...] = ()
    """Other gangs, which make way."""
    instead_of: tuple[str, ...] = ()
    """Dearer gangs, whose mends take some of the same nodes."""
    unpins: bool = False
    """It asks by name for the nodes that it has, and must do without that list."""
    gpu_hours_spent: float
    """On restarts."""
    gpu_hours_saved: float
    """Less those spent."""


class SpreadGang(Document):
    gang: str
    gpus: Gpus
    queue: str | None = None
    excess_hops: int
    domains: dict[str, tuple[int, int]]
    """At each level with excess hops: how many it spans, and the fewest that could hold it."""
    slowdown: float
    """The share by which it takes longer."""
    time_left: float
    gpu_hours_lost: float
    """From now to its end."""
    mend: Mend | None = None
    """The one that saves most. `None` if none was found that saves anything."""
    advice: str


class BadlyPlaced(ForecastResult):
    gpu_hours_lost: float
    gangs: tuple[SpreadGang, ...]
    """The dearest first."""


class PastRun(Document):
    name: str
    finished_jobs: int
    mean_wait_hours: float
    gpu_weighted_wait_hours: float
    longest_large_wait_hours: float
    mean_jct_hours: float
    gpu_hours: float
    """Held by the jobs, which is more where they are spread."""
    utilization: float
    excess_hops: float | None = None
    """`None` where the trace has no node lists."""


class Saving(Document):
    """Of one figure of `PastRun`."""

    figure: str
    saved: float
    """The model of Slurm's, less the solver's."""
    model_error: float | None = None
    """The model of Slurm's, less what happened."""
    trusted: bool
    """The first is the larger, whatever their signs."""


class PastSavings(ForecastResult):
    jobs: int
    gpus: int
    load: float | None = None
    runs: tuple[PastRun, ...]
    """As it happened, under the model of Slurm, and under the solver."""
    savings: tuple[Saving, ...]
