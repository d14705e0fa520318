"""The answers about time, as briefs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from pydantic.alias_generators import to_camel

from closeknit.ask.forecasts import (
    AccountFigures,
    BadlyPlaced,
    CapacityGain,
    ForecastResult,
    GangStart,
    MaintenanceCost,
    PastSavings,
    ScenarioFigures,
    SpreadGang,
    StartTimes,
    WindowCost,
)
from closeknit.models import InputError, hostlist
from closeknit.models.words import moment, number, roughly
from closeknit.planning.timeline.summary import LARGE
from closeknit.report.content.brief import Bar, Brief, BriefTable
from closeknit.state.outcome import nodes_of

_Parts = tuple[str, Sequence[tuple[str, str]], Sequence[BriefTable]]
"""The question, the figures and the tables."""


def brief(answer: ForecastResult) -> Brief:
    headline, _, lead = answer.summary.partition(". ")
    question, figures, tables = _parts(answer)
    taken = f" From the snapshot of {moment(answer.now, 0)} {answer.now:%Z}." if answer.now else ""
    shown = [table for table in tables if table.rows]
    return Brief(question + taken, f"{headline.removesuffix('.')}.", lead, figures, shown, answer.assumptions)


def _parts(answer: ForecastResult) -> _Parts:
    match answer:
        case StartTimes():
            return _start_times(answer)
        case MaintenanceCost():
            return _maintenance(answer)
        case CapacityGain():
            return _capacity(answer)
        case BadlyPlaced():
            return _badly_placed(answer)
        case PastSavings():
            return _savings(answer)
    raise InputError("must be the answer to a question about time", ("answer",))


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


def _maintenance(answer: MaintenanceCost) -> _Parts:
    windows, shown = answer.windows, answer.asked or answer.cheapest
    marked = {"asked": answer.asked, "cheapest": answer.cheapest}

    def marks(window: WindowCost) -> str:
        return ", ".join(word for word, one in marked.items() if one and one.starts_in == window.starts_in)

    costs = {
        "starts": [moment(answer.now, one.starts_in) for one in windows],
        "#GPU-hours lost": [_count(one.gpu_hours_lost) for one in windows],
        "#jobs delayed": [number(one.jobs_delayed) for one in windows],
        "#stopped": [number(one.jobs_stopped) for one in windows],
        "window": list(map(marks, windows)),
    }
    bars = _bars([one.gpu_hours_lost for one in windows], [bool(marks(one)) for one in windows])
    delays = {
        "gang": [one.gang for one in shown.delays],
        "#GPUs": [number(one.gpus) for one in shown.delays],
        "#ends later by": [
            "never ends" if one.seconds is None else roughly(max(0, one.seconds)) for one in shown.delays
        ],
        "because": ["it is stopped" if one.stopped else "it waits longer" for one in shown.delays],
    }
    figures = [
        pair
        for word, one in marked.items()
        if one and (word == "asked" or one != answer.asked)
        for pair in (
            (_count(one.gpu_hours_lost), f"GPU-hours lost, {'as asked' if word == 'asked' else 'at best'}"),
            (number(one.jobs_delayed), f"jobs delayed, {'as asked' if word == 'asked' else 'at best'}"),
        )
    ]
    tables = [
        _table(f"Jobs delayed by the {'asked' if answer.asked else 'cheapest'} window", delays),
        _table("Windows", costs, bars, "cost"),
    ]
    return "What does the maintenance cost, and when is it cheapest?", figures, tables


def _capacity(answer: CapacityGain) -> _Parts:
    scenarios = answer.scenarios

    def compared(rows: Sequence[tuple[ScenarioFigures, AccountFigures]]) -> dict[str, list[str]]:
        today = {one.account: one.gpu_hours for one in (scenarios[0].total, *scenarios[0].accounts)}
        more = [(case, one.gpu_hours - today.get(one.account, 0)) for case, one in rows]
        return {
            "#jobs": [number(one.jobs) for _, one in rows],
            "#GPU-weighted wait": [_hours(one.gpu_weighted_wait_hours) for _, one in rows],
            "#mean wait": [_hours(one.mean_wait_hours) for _, one in rows],
            "#p95 wait": [_hours(one.p95_wait_hours) for _, one in rows],
            "#GPU-hours": [_count(one.gpu_hours) for _, one in rows],
            "#gain": ["" if case is scenarios[0] else f"{round(gain):+,}" for case, gain in more],
            "#never start": [number(one.never_started) * bool(one.never_started) for _, one in rows],
        }

    def bars(rows: Sequence[tuple[ScenarioFigures, AccountFigures]]) -> list[Bar]:
        return _bars([one.gpu_weighted_wait_hours for _, one in rows], [c is scenarios[0] for c, _ in rows])

    totals = [(case, case.total) for case in scenarios]
    each = sorted(
        ((case, one) for case in scenarios for one in case.accounts), key=lambda row: row[1].account or ""
    )
    whole = {
        "scenario": [case.name for case in scenarios],
        "#GPUs": [number(case.gpus) for case in scenarios],
        "#held": [f"{case.utilization:.0%}" for case in scenarios],
    }
    named = {"account": [one.account or "" for _, one in each], "scenario": [case.name for case, _ in each]}
    tables = [
        _table("All jobs", whole | compared(totals), bars(totals), "GPU-weighted wait, to scale"),
        _table("By account", named | compared(each), bars(each), "GPU-weighted wait, to scale"),
    ]
    return "What would it buy?", (), tables


def _badly_placed(answer: BadlyPlaced) -> _Parts:
    gangs = answer.gangs
    spans = (
        "; ".join(f"{level}: {used}, not {fewest}" for level, (used, fewest) in one.domains.items())
        for one in gangs
    )
    columns = {
        "gang": [one.gang for one in gangs],
        "queue": [one.queue or "" for one in gangs],
        "#GPUs": [number(one.gpus) for one in gangs],
        "domains used": list(spans),
        "#slower": [f"{100 * one.slowdown:.3g}%" for one in gangs],
        "#left": [roughly(one.time_left) for one in gangs],
        "#GPU-hours lost": [_count(one.gpu_hours_lost) for one in gangs],
    }
    mends = {
        "gang": [one.gang for one in gangs],
        "#saves GPU-hours": [_count(one.mend.gpu_hours_saved) if one.mend else "" for one in gangs],
        "how": [one.advice for one in gangs],
        "nodes": [_unnamed_nodes(one) for one in gangs],
    }
    figures = [
        (number(len(gangs)), "gangs are spread"),
        (_count(answer.gpu_hours_lost), "GPU-hours are lost"),
        (number(sum(one.mend is not None for one in gangs)), "gangs are worth a restart"),
    ]
    bars = _bars([one.gpu_hours_lost for one in gangs], [False] * len(gangs))
    tables = [_table("Spread gangs", columns, bars, "cost"), _table("Cheapest mends", mends)]
    return "Who is badly placed?", figures if gangs else (), tables


def _unnamed_nodes(gang: SpreadGang) -> str:
    nodes = hostlist.compress(nodes_of(gang.mend.pods)) if gang.mend else ""
    return "" if nodes in gang.advice else nodes


def _savings(answer: PastSavings) -> _Parts:
    savings = {one.figure: one for one in answer.savings}
    columns: dict[str, list[str]] = defaultdict(list)
    for field, (label, spell) in _PAST.items():
        values, saving = [getattr(run, field) for run in answer.runs], savings.get(to_camel(field))
        if not any(values) and field == "longest_large_wait_hours":
            continue
        columns[""].append(label)
        for run, value in zip(answer.runs, values, strict=True):
            columns[f"#{_RUNS.get(run.name, run.name)}"].append(
                "not known" if value is None else spell(value)
            )
        error = saving.model_error if saving else None
        columns["#saved"].append(spell(saving.saved) if saving else "")
        columns["#model off by"].append("" if error is None else spell(abs(error)))
        is_judged = saving and error is not None and spell(abs(saving.saved)) != spell(0)
        columns["beyond that"].append(("yes" if saving and saving.trusted else "no") * bool(is_judged))
    load = [] if answer.load is None else [(f"{answer.load:.0%}", "load")]
    figures = [(number(answer.jobs), "jobs"), (number(answer.gpus), "GPUs"), *load]
    title = ", ".join(" ".join(pair) for pair in figures)
    return "What would we have saved?", (), [_table(title, columns)]


def _hours(hours: float) -> str:
    return f"{hours:,.2f} h".replace("-0.00", "0.00")


def _count(amount: float) -> str:
    return f"{round(amount):,}" if abs(amount) >= 10 else number(round(amount, 1))


_RUNS = {"slurm": "model of Slurm"}
_PAST: dict[str, tuple[str, Callable[[float], str]]] = {
    "finished_jobs": ("jobs finished", _count),
    "gpu_weighted_wait_hours": ("GPU-weighted wait", _hours),
    "mean_wait_hours": ("mean wait", _hours),
    "longest_large_wait_hours": (f"longest wait, {LARGE}+ GPUs", _hours),
    "mean_jct_hours": ("mean completion time", _hours),
    "gpu_hours": ("GPU-hours used", _count),
    "excess_hops": ("excess hops", _count),
    "utilization": ("GPUs held", "{:.1%}".format),
}


def _bars(values: Sequence[float], stressed: Sequence[bool]) -> list[Bar]:
    most = max(values, default=0)
    return [Bar(0, value / most, stressed=one) for value, one in zip(values, stressed, strict=True) if most]


def _table(
    title: str, columns: dict[str, list[str]], bars: Iterable[Bar] = (), scale: str = ""
) -> BriefTable:
    """Without the columns that are empty."""
    kept = {name: cells for name, cells in columns.items() if any(cells)}
    return BriefTable(title, list(kept), list(zip(*kept.values(), strict=True)), list(bars), scale)
