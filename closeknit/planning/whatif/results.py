"""What a scenario's plan comes to, beside today's."""

from closeknit.models import Plan
from closeknit.models.units import from_thousandths, thousandths
from closeknit.planning.whatif.comparison import Displaced, Figures, Result
from closeknit.planning.whatif.edits import EditedRound
from closeknit.state.free_gpus import free_gpus
from closeknit.state.outcome import Outcome, Pods, nodes_of
from closeknit.state.topology_index import TopologyIndex
from closeknit.state.transition import apply


def result(name: str, edited: EditedRound, plan: Plan, today: Outcome) -> Result:
    outcome, out = Outcome(edited.round, plan), {*edited.failed, *edited.drained}
    lost = {
        gang: pods
        for gang in (outcome.gangs.keys() & today.gangs.keys() if out else ())
        if (pods := _lost(gang, out, outcome, today))
    }
    failed, waits_today = set(edited.failed), {one.gang for one in today.plan.unplaced}
    hit = lost | outcome.evicted
    displaced = [_displaced(gang, lost.get(gang, ()), failed, outcome, today) for gang in hit]
    waiting = [one.gang for one in plan.unplaced if one.gang not in lost]
    starting = (gang for gang in outcome.placed if gang not in lost)
    return Result(
        name=name,
        changes=edited.changes,
        figures=_figures(edited.tree, outcome, today, lost, displaced, waiting),
        failed=edited.failed,
        drained=edited.drained,
        added=edited.added,
        displaced=tuple(sorted(displaced, key=lambda one: (-one.gpus, one.gang))),
        now_waiting=tuple(gang for gang in waiting if gang not in waits_today),
        now_starting=tuple(gang for gang in starting if gang in waits_today or gang not in today.gangs),
        plan=plan,
        round=edited.round,
    )


def _lost(gang: str, out: set[str], outcome: Outcome, today: Outcome) -> Pods:
    """All its pods if it was requeued, and none if the scenario has put another gang in its place."""
    held, now, before = today.held(gang), outcome.gangs[gang], today.gangs[gang]
    there = tuple(pod for pod in held if pod.node in out)
    return there if now.placement or not there else held * (now.roles is before.roles)


def _displaced(gang: str, lost: Pods, failed: set[str], outcome: Outcome, today: Outcome) -> Displaced:
    """`lost` are its pods on nodes that the scenario takes out of service."""
    eviction, after = outcome.evicted.get(gang), outcome.after(gang)
    gone, kept = lost + (outcome.stopped(eviction) if eviction else ()), set(map(id, outcome.held(gang)))
    new = tuple(pod for pod in after if id(pod) not in kept)
    if outcome.lacking(gang, after):
        fate = "stalled" if after else "stopped"
    elif lost and not outcome.gangs[gang].placement:
        fate = "restarted"
    elif len(after) < len(today.held(gang)):
        fate = "shrunk"
    else:
        fate = "moved" if len(new) == len(after) else "mended"
    by_outage = "drain" if failed.isdisjoint(nodes_of(lost)) else "fail"
    cause = eviction.action if eviction and not lost else by_outage
    gpus = from_thousandths(outcome.milli_gpus(gang, gone))
    places = {"from": nodes_of(gone), "to": nodes_of(new)}
    return Displaced.model_validate({"gang": gang, "cause": cause, "fate": fate, "gpus": gpus, **places})


def _figures(
    tree: TopologyIndex,
    outcome: Outcome,
    today: Outcome,
    lost: dict[str, Pods],
    displaced: list[Displaced],
    waiting: list[str],
) -> Figures:
    plan, gpus = outcome.plan, outcome.milli_gpus
    after = {gang: outcome.after(gang) for gang in outcome.gangs}
    stalled = [gang for gang in lost if outcome.lacking(gang, after[gang])]
    placed = outcome.placed
    started = (max(0, gpus(gang, placed[gang]) - gpus(gang, lost.get(gang, ()))) for gang in placed)
    running = (gpus(gang, pods) for gang, pods in after.items() if not outcome.lacking(gang, pods))
    free = free_gpus(apply(outcome.round, plan), tree.cluster)
    all_free = sum(free.values())
    idle = {node: count for node, count in free.items() if count == tree.gpus[node]}
    racks = (sum(idle.get(node, 0) for node in domain.nodes) for domain in tree.domains(tree.narrowest))
    return Figures(
        gpus=sum(tree.gpus[node] for node in free),
        running_gpus=from_thousandths(sum(running)),
        started_gpus=from_thousandths(sum(started)),
        started_gangs=sum(not outcome.gangs[gang].placement for gang in placed if gang not in lost),
        waiting_gangs=len(waiting),
        waiting_gpus=from_thousandths(sum(map(outcome.need, waiting))),
        displaced_gangs=len(lost),
        displaced_gpus=from_thousandths(sum(thousandths(one.gpus) for one in displaced if one.by_outage)),
        stalled_gangs=len(stalled),
        stalled_gpus=from_thousandths(sum(today.milli_gpus(gang, today.held(gang)) for gang in stalled)),
        preempted_gpus=plan.score.preempted_gpus,
        moved_gpus=plan.score.moved_gpus,
        hops=plan.score.hops,
        excess_hops=plan.score.excess_hops,
        free_gpus=all_free,
        free_nodes=len(idle),
        fragmentation=round(1 - sum(idle.values()) / all_free, 4) if all_free else 0,
        largest_free=max(racks, default=0),
    )
