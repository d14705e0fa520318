"""Who wins a comparison of replays, and by how much."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from closeknit.models.words import counted, some
from closeknit.report.content.replays import FINISHED, JCT, ReplayAccount, ReplayGroup, ReplayMetric

_TIE = 0.0005
"""A share that would read as 0.0%."""


class Ranking:
    """Of the runs at one load, by mean completion time.

    Times are those of the jobs that finished, so to leave out a long job would win. A run that leaves
    unfinished what another finishes is therefore not ranked.
    """

    def __init__(self, groups: Sequence[ReplayGroup], metrics: Sequence[ReplayMetric]) -> None:
        self._metrics, self._jct = metrics, next(one for one in metrics if one.field == JCT)
        left = {group.name: _unfinished(group) for group in groups}
        self._by_all = [job for job in left[groups[0].name] if all(job in own for own in left.values())]
        by_all = set(self._by_all)
        self._dropped = {name: [job for job in own if job not in by_all] for name, own in left.items()}
        self.groups = sorted(groups, key=lambda one: (len(self._dropped[one.name]), one.mean(self._jct)))
        """The best first."""
        self._ranked = [one for one in self.groups if self.ranks(one)]

    def ranks(self, group: ReplayGroup) -> bool:
        return self._dropped.get(group.name) == []

    def best(self, metric: ReplayMetric) -> list[ReplayGroup]:
        """Nobody, if all read the same."""
        rivals = self.groups if metric.field == FINISHED else self._ranked
        if not metric.better or len({one.rounded(metric) for one in rivals}) < 2:
            return []
        top = max(rivals, key=lambda one: metric.better * one.mean(metric))
        return [one for one in rivals if one.rounded(metric) == top.rounded(metric)]

    def answer(self) -> str:
        ranked, jct = self._ranked, self._jct
        if not ranked:
            return "Nobody wins, as each leaves a job unfinished that another finishes"
        first = ranked[0]
        if not any(run.figures.finished_jobs for run in first.runs):
            return "No job finishes"
        if len(self.groups) == 1:
            return f"Under {first.name}, the mean completion time is {first.spelled(jct)}"
        if len(ranked) == 1:
            second = self.groups[1].name
            more = counted(len(self._dropped[second]), "more job")
            return f"{first.name} wins: it finishes {more} than {second}"
        tied = [one.name for one in ranked if one.mean(jct) * (1 - _TIE) <= first.mean(jct)]
        if len(tied) == len(ranked):
            return f"{some(tied)} tie, with a mean completion time of {first.spelled(jct)}"
        next_best = ranked[len(tied)]
        gain = f"{1 - first.mean(jct) / next_best.mean(jct):.1%} shorter than under {next_best.name}"
        who = f"{some(tied)} share the win" if tied[1:] else f"{first.name} wins"
        return f"{who}, with a mean completion time {gain}"

    def caveats(self) -> Iterator[str]:
        """What a reader should know before acting on the answer."""
        for one in self.groups:
            if dropped := self._dropped[one.name]:
                left_out = f"its times leave out {_jobs(dropped)}, which it never finishes"
                yield f"{one.name} is not ranked: {left_out}."
        if self._by_all:
            yield f"No run finishes {_jobs(self._by_all)}."
        if len(self._ranked) < 2:
            return
        first, second, *_ = self._ranked
        if len(first.runs) == len(second.runs) > 1 and first.values(self._jct) != second.values(self._jct):
            pairs = zip(first.runs, second.runs, strict=True)
            won = sum(own.figures.avg_jct_hours < other.figures.avg_jct_hours for own, other in pairs)
            yield f"{first.name} is ahead of {second.name} with {won} of the {len(first.runs)} seeds."
        others = defaultdict(list)
        for metric in self._metrics:
            if (best := self.best(metric)) and all(one is not first for one in best):
                others[best[0].name].append(metric.label)
        yield from (f"{name} is best on {some(labels, len(labels))}." for name, labels in others.items())


def rankings(account: ReplayAccount) -> dict[str | None, Ranking]:
    """By load, in the order given."""
    at_load = defaultdict(list)
    for group in account.groups:
        at_load[group.load].append(group)
    return {load: Ranking(groups, account.metrics) for load, groups in at_load.items()}


def findings(account: ReplayAccount) -> tuple[str, list[str]]:
    """The answer at the last load, and the sentences that follow it."""
    *earlier, (load, last) = rankings(account).items()
    others = [f"{_at(other, ranking.answer())}." for other, ranking in earlier]
    return _at(load, last.answer()), [*last.caveats(), *others]


def _at(load: str | None, answer: str) -> str:
    return f"At a load of {load}: {answer}" if load else answer


def _unfinished(group: ReplayGroup) -> dict[tuple[int, str], None]:
    return {(seed, one.job): None for seed, run in enumerate(group.runs) for one in run.figures.refused}


def _jobs(jobs: Sequence[tuple[int, str]]) -> str:
    return some(list(dict.fromkeys(name for _, name in jobs)))
