"""The rules that a gang states for all its pods."""

from collections.abc import Iterator
from functools import partial

from closeknit.models import Affinity, Spread
from closeknit.models.words import duration, some
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.isolation import IsolatedRound
from closeknit.planning.explain.rule import Edit, RelaxableRule, others, wider


def gang_rules(case: GangCase) -> Iterator[RelaxableRule]:
    gang, topology = case.gang, case.gang.topology
    if case.standing.patient:
        yield _patience(case)
    if level := topology.required:
        yield RelaxableRule(
            case.path("topology", "required"),
            level,
            f"all its pods in one {level}",
            _requiring(None),
            f"make the {level} preferred, not required",
            wider(case.round, level, _requiring, "it"),
        )
    if level := topology.exclusive:
        path, drop = case.path("topology", "exclusive"), partial(IsolatedRound.with_topology, exclusive=None)
        yield RelaxableRule(path, level, f"no other gang in its {level}", drop, f"let it share a {level}")
    for position, rule in enumerate(gang.affinity):
        if rule.required:
            path, drop_it = case.path("affinity", position), partial(_drop, "affinity", rule)
            yield RelaxableRule(path, rule, _attraction(rule), drop_it, "make the affinity a preference")
    for position, rule in enumerate(gang.anti_affinity):
        if rule.required:
            path, drop_it = case.path("antiAffinity", position), partial(_drop, "anti_affinity", rule)
            yield RelaxableRule(path, rule, _repulsion(rule), drop_it, "make the anti-affinity a preference")
    for position, spread in enumerate(gang.spread):
        if not spread.required:
            continue
        meaning = f"matching pods even over each {spread.level}, to within {spread.max_skew}"
        meaning += f", and over at least {spread.min_domains} of them" * (spread.min_domains > 1)
        yield RelaxableRule(
            case.path("spread", position),
            spread,
            meaning,
            partial(_drop, "spread", spread),
            "drop the spread",
        )


def _requiring(level: str | None) -> Edit:
    return partial(IsolatedRound.with_topology, required=level)


def _drop(field: str, rule: Affinity | Spread, isolated: IsolatedRound) -> IsolatedRound:
    return isolated.with_gang(**{field: others(getattr(isolated.gang, field), rule)})


def _patience(case: GangCase) -> RelaxableRule:
    topology, options = case.gang.topology, case.round.options
    patience = options.patience if topology.patience is None else topology.patience
    ends = case.gang.waited + case.verifier.standing.patience_left(case.gang)
    wish = f"one {topology.preferred}" if topology.preferred else "its fewest hops"
    waiting = f"wait {duration(ends - case.gang.waited)} more, until its patience ends"
    return RelaxableRule(
        "options.patience" if topology.patience is None else case.path("topology", "patience"),
        duration(patience),
        f"it holds out for {wish}, having waited {duration(case.gang.waited)}",
        partial(IsolatedRound.with_topology, patience=0),
        "set its patience to 0",
        [(waiting, partial(IsolatedRound.with_gang, waited=ends))],
    )


def _attraction(rule: Affinity) -> str:
    if rule.selector is None:
        return f"{some(rule.roles) or 'all its pods'} in one {rule.level}"
    return f"a matching pod in each {rule.level} that it uses"


def _repulsion(rule: Affinity) -> str:
    if rule.selector is None:
        return f"{some(rule.roles) or 'its pods'} apart by {rule.level}"
    return f"no matching pod of another gang in a {rule.level} that it uses"
