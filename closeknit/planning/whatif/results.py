"""What a scenario's plan comes to, beside today's."""

from collections.abc import Iterator

from closeknit.models import Plan
from closeknit.models.units import from_thousandths
from closeknit.planning.whatif.comparison import Displaced, Figures, Result
from closeknit.planning.whatif.edits import EditedRound
from closeknit.planning.whatif.outages import LOST
from closeknit.state.free_gpus import free_gpus
from closeknit.state.outcome import Outcome, Pods


def result(name: str, edited: EditedRound, plan: Plan, today: Outcome) -> Result:
    outcome = Outcome(edited.round, plan)
    displaced = sorted(_displaced(edited, outcome, today), key=lambda one: (-one.gpus, one.gang))
    hit = {one.gang for one in displaced if one.cause in ("drain", "fail")}
    waits_today = {one.gang for one in today.plan.unplaced}
    warnings = tuple(warning for warning in plan.warnings if LOST not in warning)
    return Result(
        name=name,
        figures=_figures(edited, outcome, today, hit),
        failed=edited.failed,
        drained=edited.drained,
        added=edited.added,
        displaced=tuple(displaced),
        now_waiting=tuple(one.gang for one in plan.unplaced if one.gang not in waits_today | hit),
        now_starting=tuple(
            gang
            for gang in outcome.placed
            if gang not in hit and (gang in waits_today or gang not in today.gangs)
        ),
        plan=plan.replace(warnings=warnings),
        round=edited.round,
    )


def _nodes(pods: Pods) -> tuple[str, ...]:
    return tuple(dict.fromkeys(pod.node for pod in pods))


def _lost(gang: str, outcome: Outcome, today: Outcome) -> Pods:
    """Its pods on nodes that the scenario takes out of service."""
    gone = {(pod.role, pod.index) for pod in outcome.gangs[gang].placement if pod.node.endswith(LOST)}
    return tuple(pod for pod in today.held(gang) if (pod.role, pod.index) in gone) if gone else ()


def _displaced(edited: EditedRound, outcome: Outcome, today: Outcome) -> Iterator[Displaced]:
    failed, any_out = set(edited.failed), bool(edited.failed or edited.drained)
    for gang in outcome.gangs if any_out else outcome.evicted:
        lost, eviction = _lost(gang, outcome, today) if any_out else (), outcome.evicted.get(gang)
        if not lost and not eviction:
            continue
        after, gone = outcome.after(gang), lost + (outcome.stopped(eviction) if eviction else ())
        kept = set(map(id, outcome.held(gang)))
        new = tuple(pod for pod in after if id(pod) not in kept)
        if outcome.lacking(gang, after):
            fate = "stalled" if after else "stopped"
        elif len(after) < len(today.held(gang)):
            fate = "shrunk"
        else:
            fate = "moved" if len(new) == len(after) else "mended"
        by_outage = "drain" if failed.isdisjoint(_nodes(lost)) else "fail"
        yield Displaced.model_validate(
            {
                "gang": gang,
                "cause": eviction.action if eviction and not lost else by_outage,
                "fate": fate,
                "gpus": from_thousandths(outcome.milli_gpus(gang, gone)),
                "from": _nodes(gone),
                "to": _nodes(new),
            }
        )


def _figures(edited: EditedRound, outcome: Outcome, today: Outcome, hit: set[str]) -> Figures:
    plan, after = outcome.plan, {gang: outcome.after(gang) for gang in outcome.gangs}
    lost = {gang: outcome.milli_gpus(gang, _lost(gang, outcome, today)) for gang in hit}
    stalled = [gang for gang in hit if outcome.lacking(gang, after[gang])]
    waiting = [one.gang for one in plan.unplaced if one.gang not in hit]
    started = (
        max(0, outcome.milli_gpus(gang, pods) - lost.get(gang, 0)) for gang, pods in outcome.placed.items()
    )
    running = (
        outcome.milli_gpus(gang, pods) for gang, pods in after.items() if not outcome.lacking(gang, pods)
    )
    free = free_gpus(
        edited.round, edited.tree.cluster, ((outcome.gangs[gang], after[gang]) for gang in after)
    )
    serving = {node: edited.tree.gpus[node] for node in free}
    idle = {node: gpus for node, gpus in serving.items() if free[node] == gpus}
    tree, all_free = edited.tree, sum(free.values())
    return Figures(
        gpus=sum(serving.values()),
        running_gpus=from_thousandths(sum(running)),
        started_gpus=from_thousandths(sum(started)),
        started_gangs=sum(not outcome.gangs[gang].placement for gang in outcome.placed),
        waiting_gangs=len(waiting),
        waiting_gpus=from_thousandths(sum(map(outcome.need, waiting))),
        displaced_gangs=len(hit),
        displaced_gpus=from_thousandths(sum(lost.values())),
        stalled_gangs=len(stalled),
        stalled_gpus=from_thousandths(sum(today.milli_gpus(gang, today.held(gang)) for gang in stalled)),
        preempted_gpus=plan.score.preempted_gpus,
        moved_gpus=plan.score.moved_gpus,
        hops=plan.score.hops,
        excess_hops=plan.score.excess_hops,
        free_gpus=all_free,
        free_nodes=len(idle),
        fragmentation=round(1 - sum(idle.values()) / all_free, 4) if all_free else 0,
        largest_free=max(
            (sum(idle.get(node, 0) for node in domain.nodes) for domain in tree.domains(tree.narrowest)),
            default=0,
        ),
    )
