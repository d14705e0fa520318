"""The answers about time, as briefs."""

from collections.abc import Iterable, Sequence

from closeknit.ask.forecasts import Forecast, GangStart, StartTimes
from closeknit.models.words import moment, number, roughly
from closeknit.report.content.brief import Bar, Brief, BriefTable

_Parts = tuple[str, Sequence[tuple[str, str]], Sequence[BriefTable]]
"""The question, the figures and the tables."""


def brief(answer: Forecast) -> Brief:
    headline, _, lead = answer.summary.partition(". ")
    question, figures, tables = _parts(answer)
    taken = f" From the snapshot of {moment(answer.now, 0)} {answer.now:%Z}." if answer.now else ""
    shown = [table for table in tables if table.rows]
    return Brief(question + taken, f"{headline.removesuffix('.')}.", lead, figures, shown, answer.assumptions)


def _parts(answer: Forecast) -> _Parts:
    match answer:
        case StartTimes():
            return _start_times(answer)
    raise NotImplementedError


def _start_times(answer: StartTimes) -> _Parts:
    gangs = answer.gangs
    times = (time for one in gangs for time in (one.starts_in, one.likely.latest if one.likely else None))
    last = max(filter(None, times), default=0)

    def bar(gang: GangStart) -> Bar:
        mark = None if gang.starts_in is None else gang.starts_in / last
        if gang.likely is None or gang.likely.earliest is None:
            return Bar(mark=mark)
        latest = last if gang.likely.latest is None else gang.likely.latest
        return Bar(min(1, gang.likely.earliest / last), latest / last, mark)

    columns = {
        "gang": [one.gang for one in gangs],
        "account" if answer.placer == "slurm" else "queue": [one.queue or "" for one in gangs],
        "#GPUs": [number(one.gpus) for one in gangs],
        "#at the limits": [_at_the_limits(one) for one in gangs],
        "#on": [moment(answer.now, one.starts_in) if answer.now and one.starts_in else "" for one in gangs],
        f"#likely ({answer.confidence or 0:.0%})": [_likely(one) for one in gangs],
        "waits for": [one.reason if one.starts_in != 0 else "" for one in gangs],
    }
    scale = f"now to {roughly(last)}: the likely range, and a line at the limits"
    table = _table("Waiting gangs", columns, map(bar, gangs) if last else (), scale)
    figures = [
        (number(len(gangs)), "gangs wait"),
        (number(sum(one.gpus for one in gangs)), "GPUs are asked for"),
        (number(sum(one.starts_in == 0 for one in gangs)), "gangs start now"),
    ]
    return "When does it start?", figures if len(gangs) > 1 else (), [table]


def _at_the_limits(gang: GangStart) -> str:
    if gang.starts_in is None:
        return "unknown" if gang.likely else "no start"
    return moment(None, gang.starts_in)


def _likely(gang: GangStart) -> str:
    if gang.likely is None or gang.likely.earliest is None or gang.likely.latest == 0:
        return ""
    if gang.likely.latest is None:
        return f"{roughly(gang.likely.earliest)} or more"
    return " to ".join(dict.fromkeys(map(roughly, (gang.likely.earliest, gang.likely.latest))))


def _table(
    title: str, columns: dict[str, list[str]], bars: Iterable[Bar] = (), scale: str = ""
) -> BriefTable:
    """Without the columns that are empty."""
    kept = {name: cells for name, cells in columns.items() if any(cells)}
    return BriefTable(title, list(kept), list(zip(*kept.values(), strict=True)), list(bars), scale)
