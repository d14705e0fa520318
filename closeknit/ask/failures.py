"""The one switch or node whose failure leaves the most running work with no place to restart."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from closeknit.ask.answers import Failure, WorstFailures
from closeknit.ask.frozen_round import FrozenRound, Progress, asking
from closeknit.models import NODE, Gang, Round
from closeknit.models.arguments import checked
from closeknit.models.units import from_thousandths, thousandths
from closeknit.models.words import counted, number
from closeknit.state.cluster.selection import mismatch
from closeknit.state.cluster.tree import Domain
from closeknit.state.gangs.as_held import as_held, at_minimum
from closeknit.state.gangs.minimum import minimum_gpus

_TRIES = 200
"""Failures that are solved at each level, after which the gap is stated."""


@dataclass(frozen=True)
class _BlastRadius:
    domain: Domain
    stopped: tuple[str, ...]
    """The running gangs with GPUs that it leaves below their minimum."""
    others: tuple[str, ...]
    """The rest of those that lose a pod."""
    milli: int


@checked
def worst_failures(
    round: Round, *, effort: int | None = None, progress: Progress | None = None
) -> WorstFailures:
    """At each level. A switch takes all its nodes with it, and the stopped gangs have the free room alone."""
    frozen = FrozenRound(round, effort, progress)
    question = _FailureAnalysis(frozen)
    blasts = {level: question.blasts(level) for level in (*round.levels, *round.side_levels, NODE)}
    steps, done = sum(min(_TRIES, len(each)) for each in blasts.values()), 0
    worst: dict[str, Failure] = {}
    interrupted = False
    try:
        for level, each in blasts.items():
            for tried, so_far in enumerate(question.search(each), 1):
                worst[level] = so_far
                frozen.progress(done + tried, steps, level)
            done += min(_TRIES, len(each))
    except KeyboardInterrupt:
        if not worst:
            raise
        interrupted = True
    return WorstFailures(
        summary=" ".join(map(_in_words, worst.values())) or "No failure stops a running gang that has GPUs.",
        proven=not interrupted and all(one.down_gpus == one.bound for one in worst.values()),
        interrupted=interrupted,
        levels=tuple(worst.values()),
    )


class _FailureAnalysis:
    def __init__(self, frozen: FrozenRound) -> None:
        self._frozen, self._known = frozen, frozen.gangs
        self._cluster = frozen.empty.replace(queues=())
        self._on: dict[str, list[tuple[str, str]]] = defaultdict(list)
        """For each node, the gang and the role of each pod."""
        self._spare: dict[str, Counter[str]] = {}
        self._need: dict[str, int] = {}
        for name in frozen.running:
            standing, roles = frozen.standings[name], self._known[name].roles
            for pod in standing.held:
                self._on[pod.node].append((name, pod.role))
            self._spare[name] = Counter(pod.role for pod in standing.held)
            self._spare[name].subtract({role.name: role.minimum for role in roles})
            self._need[name] = minimum_gpus(self._known[name]) * (standing.state == "running")
        self._windows = [set(window.nodes) for window in frozen.today.maintenance]

    def blasts(self, level: str) -> list[_BlastRadius]:
        """The largest first, and one of each set that must come to the same."""
        unlike: dict[Hashable, _BlastRadius] = {}
        for domain in self._frozen.tree.domains(level):
            lost = Counter(pod for node in domain.nodes for pod in self._on.get(node, ()))
            below = {name for (name, role), count in lost.items() if count > self._spare[name][role]}
            hit = sorted({name for name, _ in lost})
            stopped = tuple(name for name in hit if name in below and self._need[name])
            if stopped and (domain.is_named or level == NODE):
                others = tuple(name for name in hit if name not in stopped)
                blast = _BlastRadius(domain, stopped, others, sum(map(self._need.__getitem__, stopped)))
                unlike.setdefault(self._likeness(blast) if level == NODE and not others else domain, blast)
        return sorted(unlike.values(), key=lambda blast: -blast.milli)

    def _likeness(self, blast: _BlastRadius) -> Hashable:
        """Once its gangs have stopped the node is idle, and as good as any that they cannot tell from it."""
        cluster = self._frozen.tree.cluster
        site, own = cluster.sites[blast.domain.nodes[0]], cluster.depth[NODE]
        node, roles = site.node, (role for name in blast.stopped for role in self._known[name].roles)
        return (
            *(blast.stopped, site.places[:own], site.places[own + 1 :], site.layout, id(site.capacity)),
            *(node.taints, node.is_closed, *(node.name in window for window in self._windows)),
            *(mismatch(role, node) is None for role in roles),
        )

    def search(self, blasts: list[_BlastRadius]) -> Iterator[Failure]:
        """The worst so far, after each solve. A failure leaves no more down than it stops."""
        worst: tuple[_BlastRadius, int, tuple[str, ...]] | None = None
        most = 0
        for position, blast in enumerate(blasts[:_TRIES], 1):
            least, found, down = self._restart(blast)
            worst = (blast, least, down) if worst is None or least > worst[1] else worst
            most, untried = max(most, found), blasts[position].milli if position < len(blasts) else 0
            domain = worst[0].domain
            yield Failure(
                level=domain.level,
                domain=domain.name,
                nodes=len(domain.nodes),
                stopped_gpus=from_thousandths(worst[0].milli),
                down_gpus=from_thousandths(worst[1]),
                bound=from_thousandths(max(most, untried)),
                down=worst[2],
            )
            if untried <= worst[1]:
                return

    def _restart(self, blast: _BlastRadius) -> tuple[int, int, tuple[str, ...]]:
        """The GPUs that stay down: at least, and in the best plan found. Then that plan's gangs."""
        frozen, failed = self._frozen, set(blast.domain.nodes)
        gangs: list[Gang] = [asking(at_minimum(self._known[name])) for name in blast.stopped]
        for gang in map(frozen.running.__getitem__, blast.others):
            if pods := [pod for pod in gang.placement if pod.node not in failed]:
                gangs.append(as_held(gang, pods))
        round = frozen.round(gangs, self._cluster.with_nodes(failed, down=True), gone=blast.others)
        # With several queues, a fair plan would come before the one that restarts most.
        unqueued = (one.replace(queue=None) if one.queue else one for one in round.gangs)
        round = round.replace(gangs=tuple(unqueued))
        plan = frozen.session.solve(round, effort=0)
        if plan.score.work != plan.bounds.work:
            plan = frozen.session.solve(round)
        most = blast.milli if plan.bounds.work is None else min(blast.milli, thousandths(plan.bounds.work))
        down = tuple(one.gang for one in plan.unplaced)
        return blast.milli - most, sum(map(self._need.__getitem__, down)), down


def _in_words(failure: Failure) -> str:
    level, down = failure.level, number(failure.down_gpus)
    stops = f"{failure.domain} stops {counted(failure.stopped_gpus, 'GPU')}"
    if not failure.bound:
        return f"Whichever {level} fails, everything can restart. At worst, {stops}."
    if failure.down_gpus == failure.bound:
        return f"The worst {level} to lose: {stops}, and {down} cannot restart."
    found = f"{stops}, and {down} or more cannot restart" if failure.down_gpus else f"at worst, {stops}"
    return f"No {level} leaves more than {counted(failure.bound, 'GPU')} down; {found}."
