"""A gang that a plan places, or leaves where it runs: how good its place is, and what it cost others."""

from closeknit.models.words import counted, some
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.document import Explanation, Fate, Footing
from closeknit.planning.explain.placement_quality import quality, quality_alone

_VERBS = {
    "started": "starts with",
    "mended": "is mended to",
    "grown": "grows to",
    "unchanged": "runs on with",
}


def placed(case: GangCase) -> Explanation:
    outcome = case.outcome
    fate, place = _fate(case), quality(case, outcome.after(case.name))
    assert place is not None  # a gang that runs, or is placed, has a pod
    could_change = len(case.standing.held) < sum(role.replicas for role in case.gang.roles)
    best = case.best(case.isolated.round) if could_change else None
    alone = quality_alone(case, best.plan) if best and best.fits else None
    evicted = [
        case.party(one.gang, "moved" if one.action == "move" else "preempted", outcome.stopped(one))
        for one in case.plan.evictions
        if one.for_ == case.name != one.gang
    ]
    summary = [_where(case, fate, place)]
    if evicted:
        summary.append(f"Room is made by evicting {some([party.gang for party in evicted])}.")
    rivals = []
    if alone and _cost(alone) < _cost(place):
        rivals = case.arrivals(set(alone.nodes))
        takers = f", which goes to {some([party.gang for party in rivals])}" if rivals else ""
        summary.append(f"With no rival it would have a better place{takers}.")
    elif best and (fate != "unchanged" or not best.fits):
        found = "has" if best.plan.status == "optimal" else "was found to have"
        summary.append(f"With no rival it {found} no better place.")
    return Explanation(
        gang=case.name,
        fate=fate,
        summary=" ".join(summary),
        proven=best is None or case.plan.status == best.plan.status == "optimal",
        others=(*evicted, *rivals),
        place=place,
        before=None if fate == "unchanged" else quality(case, case.standing.held),
        alone=alone,
    )


def _fate(case: GangCase) -> Fate:
    if case.standing.state == "running":
        return "grown" if case.name in case.outcome.placed else "unchanged"
    return "started" if case.standing.state == "waiting" else "mended"


def _where(case: GangCase, fate: Fate, place: Footing) -> str:
    verb = "is placed afresh with" if case.name in case.outcome.evicted else _VERBS[fate]
    replicas = sum(role.replicas for role in case.gang.roles)
    pods = counted(replicas, "pod") if place.pods == replicas else f"{place.pods:,} of its {replicas:,} pods"
    excess = place.hops - place.least_hops
    hops = counted(excess, "excess hop") if excess else "no excess hop"
    return f"It {verb} {pods} on {counted(len(place.nodes), 'node')}, and has {hops}."


def _cost(place: Footing) -> tuple[float, ...]:
    loss = (place.best_locality or 0) - (place.locality or 0)
    return -place.gpus, -place.pods, place.broken_preferences, place.hops - place.least_hops, loss
