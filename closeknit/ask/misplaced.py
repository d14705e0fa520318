"""The running gangs that are spread wider than they need be, what that costs, and how to mend it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from closeknit.ask import premises
from closeknit.ask.forecasts import BadlyPlaced, Mend, SpreadGang
from closeknit.ask.frozen_round import Progress
from closeknit.ask.mending import Mender
from closeknit.ask.premises import HOUR, Steps
from closeknit.models import Round, hostlist
from closeknit.models.arguments import checked
from closeknit.models.words import counted, duration, moment, some
from closeknit.planning.forecast.outlook import Outlook
from closeknit.state.outcome import nodes_of

_LONGEST_LIST = 24


@checked
def badly_placed(
    round: Round,
    *,
    move_any: bool = False,
    placer: str | None = None,
    effort: int | None = None,
    progress: Progress | None = None,
) -> BadlyPlaced:
    """Only `movable` gangs make way for another, unless `move_any`."""
    steps = Steps(progress)
    outlook = Outlook(round, placer, effort, steps.again)
    steps(0, 1, "running every job to its limit")
    mender = Mender(outlook, move_any)
    found = [(job, gang) for job in outlook.live.seats if (gang := _spread(mender, job))]
    found.sort(key=lambda one: (-one[1].gpu_hours_lost, -one[1].excess_hops))
    gangs, done = [gang for _, gang in found], 0
    with suppress(KeyboardInterrupt):
        for job, gang in found:
            steps(done, len(found), f"mending {gang.gang}")
            mend = mender.mend(job)
            gangs[done] = gang.replace(mend=mend, advice=_advice(mend))
            done += 1
    lost = sum(gang.gpu_hours_lost for gang in gangs)
    return BadlyPlaced(
        summary=_summary(gangs, lost, len(outlook.live.seats)),
        now=round.now,
        assumptions=tuple(_assumptions(outlook, move_any)),
        interrupted=done < len(found),
        gpu_hours_lost=lost,
        gangs=tuple(gangs),
    )


def _spread(mender: Mender, number: int) -> SpreadGang | None:
    job, seat, left = mender.jobs[number], mender.seat(number), mender.time_left(number)
    if not seat.excess_hops or not job.gpus:
        return None
    return SpreadGang(
        gang=job.name,
        gpus=premises.whole(job.gpus),
        queue=job.account,
        excess_hops=seat.excess_hops,
        domains=mender.excess_domains(number),
        slowdown=round(1 / seat.rate - 1, 6),
        time_left=round(left),
        gpu_hours_lost=round(job.gpus * left * (1 - seat.rate) / HOUR, 2),
        advice="not looked at",
    )


def _advice(mend: Mend | None) -> str:
    if mend is None:
        return "leave it, as no restart was found that pays"
    nodes = nodes_of(mend.pods)
    listed = hostlist.compress(nodes)
    place = listed if len(listed) <= _LONGEST_LIST else counted(len(nodes), "tighter node")
    steps = [
        f"move {some(mend.moves)}" * bool(mend.moves),
        f"restart it {moment(None, mend.starts_in)} on {place}",
        "without its list of nodes" * mend.unpins,
        f"unless they go to {some(mend.instead_of, 2)}" * bool(mend.instead_of),
    ]
    return ", ".join(filter(None, steps))


def _summary(gangs: Sequence[SpreadGang], lost: float, running: int) -> str:
    if not gangs:
        return f"None of the {counted(running, 'running gang')} has excess hops."
    worst, verb = gangs[0], "has" if len(gangs) == 1 else "have"
    saves = f". That saves {worst.mend.gpu_hours_saved:,.0f}" if worst.mend else ""
    return (
        f"{len(gangs):,} of {counted(running, 'running gang')} {verb} excess hops, at a cost of {lost:,.0f}"
        f" GPU-hours. The dearest is {worst.gang}, with {worst.gpu_hours_lost:,.0f}: {worst.advice}{saves}."
    )


def _assumptions(outlook: Outlook, move_any: bool) -> Iterator[str]:
    restart = duration(outlook.restarts.of_a_move)
    yield premises.of_slowdown(outlook.round)
    yield f"{premises.of_limits(outlook.round)} The cost counts from now until then."
    yield f"A gang resumes from its last checkpoint, and a restart costs its GPUs {restart} on average."
    others = "Any other gang may" if move_any else "Only movable gangs"
    yield f"A mend takes nodes that the queue leaves idle then, and gives back as many. {others} make way."
    yield from premises.of_placer(outlook)
    yield "No other job arrives."
