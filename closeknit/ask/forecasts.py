"""What the questions about time return. Times are seconds from the snapshot, unless they are named hours."""

from datetime import datetime

from closeknit.models import Pod
from closeknit.models.document import Document
from closeknit.models.plan import Gpus
from closeknit.models.round import Version


class ForecastResult(Document):
    version: Version = 1
    """Of this format."""
    summary: str
    """The answer, in words."""
    now: datetime | None = None
    """The snapshot's moment, if it states one."""
    assumptions: tuple[str, ...]
    """What it takes for granted, in words."""
    interrupted: bool = False
    """By Ctrl-C. It holds what was found until then."""

    def __str__(self) -> str:
        return self.summary


class LikelyRange(Document):
    """When a gang starts in the sampled futures, in seconds from now. `null` is never, or more than a year
    from now.
    """

    earliest: float | None = None
    """The start of the range."""
    median: float | None = None
    """Half of the futures start it sooner."""
    latest: float | None = None
    """The end of the range."""


class GangStart(Document):
    """When one waiting gang starts."""

    gang: str
    """Its name."""
    gpus: Gpus
    """The GPUs that it asks for."""
    queue: str | None = None
    """Its queue."""
    starts_in: float | None = None
    """In seconds, if every job runs to its limit. `null` if it never starts then, as behind a job with no
    limit.
    """
    likely: LikelyRange | None = None
    """When it starts if jobs run as long as they did in the past."""
    waits_for: tuple[str, ...] = ()
    """The gangs that must end first, the last to end first."""
    reason: str
    """What it waits for, in words."""
    nodes: tuple[str, ...] = ()
    """Where it starts then."""


class StartTimes(ForecastResult):
    """When each waiting gang starts."""

    placer: str
    """The scheduler that was replayed."""
    futures: int
    """The sampled futures behind the ranges."""
    confidence: float | None = None
    """The share of starts that a range is to hold."""
    gangs: tuple[GangStart, ...]
    """The soonest first."""


class Delay(Document):
    """What a window of maintenance does to one gang."""

    gang: str
    """Its name."""
    gpus: Gpus
    """Its GPUs."""
    stopped: bool
    """It runs on the nodes when they go down."""
    seconds: float | None = None
    """By which it ends later. `null` if it then never ends."""


class WindowCost(Document):
    """What a window of maintenance costs at one time."""

    starts_in: float
    """When it begins, in seconds from now."""
    gpu_hours_lost: float
    """Those of the closed nodes, those that stand idle because of them, and the work that is done twice."""
    gpu_hours_behind: float
    """The work that jobs have done less when it ends."""
    jobs_delayed: int
    """Jobs that end later."""
    jobs_stopped: int
    """Jobs that run on the nodes when they go down."""
    delays: tuple[Delay, ...]
    """The dearest first."""


class MaintenanceCost(ForecastResult):
    """What a window of maintenance costs, and when it is cheapest."""

    placer: str
    """The scheduler that was replayed."""
    nodes: tuple[str, ...]
    """The nodes that go down."""
    duration: float
    """For how many seconds."""
    gpu_hours_closed: float
    """Their GPUs times that duration."""
    asked: WindowCost | None = None
    """The window at the time that was asked about."""
    cheapest: WindowCost
    """The window that costs least."""
    windows: tuple[WindowCost, ...]
    """All that were replayed, by start, and without their `delays`."""


class AccountFigures(Document):
    """How the jobs of one account fare."""

    account: str | None = None
    """Its name. `null` is all jobs together."""
    jobs: int
    """Those that waited or were to come, and start in every scenario. The waits are theirs."""
    mean_wait_hours: float
    """The mean wait."""
    gpu_weighted_wait_hours: float
    """The mean wait, each job weighed by its GPUs."""
    p95_wait_hours: float
    """95 % of the jobs wait no longer."""
    gpu_hours: float
    """Of work done within the answer's `span`."""
    never_started: int
    """Jobs that never start."""


class ScenarioFigures(Document):
    """How the jobs fare under one scenario."""

    name: str
    """The scenario's, or `today`."""
    gpus: int
    """The cluster's GPUs."""
    utilization: float
    """The share of their time in which they are held."""
    total: AccountFigures
    """All jobs together."""
    accounts: tuple[AccountFigures, ...]
    """Each account."""


class CapacityGain(ForecastResult):
    """A trace replayed on the cluster as it is, and under each scenario."""

    placer: str
    """The scheduler that was replayed."""
    span: float
    """The seconds over which work is counted."""
    scenarios: tuple[ScenarioFigures, ...]
    """Today first."""


class Mend(Document):
    """The gang restarts in a tighter place."""

    starts_in: float
    """When, in seconds from now."""
    pods: tuple[Pod, ...]
    """Its new places."""
    excess_hops: int
    """Those that it has there."""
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
    """A running gang that has excess hops."""

    gang: str
    """Its name."""
    gpus: Gpus
    """Its GPUs."""
    queue: str | None = None
    """Its queue."""
    excess_hops: int
    """Its hops above the floor."""
    domains: dict[str, tuple[int, int]]
    """At each level with excess hops: how many it spans, and the fewest that could hold it."""
    slowdown: float
    """The share by which it takes longer."""
    time_left: float
    """The seconds for which it is expected to run on."""
    gpu_hours_lost: float
    """From now to its end."""
    mend: Mend | None = None
    """The one that saves most. `null` if none was found that saves anything."""
    advice: str
    """What to do, in words."""


class BadlyPlaced(ForecastResult):
    """The running gangs, by what their excess hops cost."""

    gpu_hours_lost: float
    """By all of them together."""
    gangs: tuple[SpreadGang, ...]
    """The dearest first."""


class PastRun(Document):
    """A past trace under one scheduler."""

    name: str
    """Which scheduler."""
    finished_jobs: int
    """Jobs that ran to their end."""
    mean_wait_hours: float
    """The mean wait."""
    gpu_weighted_wait_hours: float
    """The mean wait, each job weighed by its GPUs."""
    longest_large_wait_hours: float
    """The longest wait of a large job."""
    mean_jct_hours: float
    """The mean time from a job's arrival to its end."""
    gpu_hours: float
    """Held by the jobs, which is more where they are spread."""
    utilization: float
    """The share of the GPUs' time in which they are held."""
    excess_hops: float | None = None
    """Each job's hops above the floor, summed. `null` where the trace has no node lists."""


class Saving(Document):
    """Of one figure of `PastRun`."""

    figure: str
    """Its name."""
    saved: float
    """The model of Slurm's, less the solver's."""
    model_error: float | None = None
    """The model of Slurm's, less what happened."""
    trusted: bool
    """The first is the larger, whatever their signs."""


class PastSavings(ForecastResult):
    """What the solver would have saved on a past trace."""

    jobs: int
    """The trace's jobs."""
    gpus: int
    """The cluster's GPUs."""
    load: float | None = None
    """The work that the trace offers, as a share of what the cluster can do."""
    runs: tuple[PastRun, ...]
    """As it happened, under the model of Slurm, and under the solver."""
    savings: tuple[Saving, ...]
    """One for each figure that is compared."""
