"""The rules that a gang states for all its pods."""

from collections.abc import Iterator
from functools import partial

from closeknit.models import Affinity, Spread
from closeknit.models.words import duration, some
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.isolation import IsolatedRound
from closeknit.planning.explain.rule import Edit, RelaxableRule, gang_with, others, wider

_POD_RULES = {
    "affinity": ("affinity", "make the affinity a preference"),
    "antiAffinity": ("anti_affinity", "make the anti-affinity a preference"),
    "spread": ("spread", "drop the spread"),
}


def gang_rules(case: GangCase) -> Iterator[RelaxableRule]:
    gang, topology = case.gang, case.gang.topology
    if case.standing.patient:
        yield _patience(case)
    if level := topology.required:
        path, change = case.path("topology", "required"), f"make the {level} preferred, not required"
        milder = wider(case.round, level, _requiring, "it")
        yield RelaxableRule(path, level, f"all its pods in one {level}", _requiring(None), change, milder)
    if level := topology.exclusive:
        path, drop = case.path("topology", "exclusive"), partial(IsolatedRound.with_topology, exclusive=None)
        yield RelaxableRule(path, level, f"no other gang in its {level}", drop, f"let it share a {level}")
    for rule, place in gang.pod_rules():
        if rule.required:
            field, change = _POD_RULES[str(place[0])]
            drop = partial(_drop, field, rule)
            yield RelaxableRule(case.path(*place), rule, _meaning(field, rule), drop, change)


def _requiring(level: str | None) -> Edit:
    return partial(IsolatedRound.with_topology, required=level)


def _drop(field: str, rule: Affinity | Spread, isolated: IsolatedRound) -> IsolatedRound:
    return isolated.with_gang(**{field: others(getattr(isolated.gang, field), rule)})


def _patience(case: GangCase) -> RelaxableRule:
    topology, options = case.gang.topology, case.round.options
    ends = options.patient_until(case.gang)
    wish = f"one {topology.preferred}" if topology.preferred else "its fewest hops"
    waiting = f"wait {duration(ends - case.gang.waited)} more, until its patience ends"
    path = "options.patience" if topology.patience is None else case.path("topology", "patience")
    meaning = f"it holds out for {wish}, having waited {duration(case.gang.waited)}"
    drop, milder = partial(IsolatedRound.with_topology, patience=0), [(waiting, gang_with(waited=ends))]
    patience = duration(options.patience_of(case.gang))
    return RelaxableRule(path, patience, meaning, drop, "set its patience to 0", milder)


def _meaning(field: str, rule: Affinity | Spread) -> str:
    if isinstance(rule, Spread):
        breadth = f", and over at least {rule.min_domains} of them" * (rule.min_domains > 1)
        return f"matching pods even over each {rule.level}, to within {rule.max_skew}{breadth}"
    if field == "affinity" and rule.selector is None:
        return f"{some(rule.roles) or 'all its pods'} in one {rule.level}"
    if field == "affinity":
        return f"a matching pod in each {rule.level} that it uses"
    if rule.selector is None:
        return f"{some(rule.roles) or 'its pods'} apart by {rule.level}"
    return f"no matching pod of another gang in a {rule.level} that it uses"
