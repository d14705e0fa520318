"""What the rest of a round puts in a gang's way."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap

from closeknit.models import Maintenance, Reservation, Taint, hostlist
from closeknit.models.selection import Toleration
from closeknit.models.words import counted, duration, number, some
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.isolation import IsolatedRound
from closeknit.planning.explain.rule import RelaxableRule, gang_with, others
from closeknit.state.cluster.selection import HARD, untolerated

RUNNING = "gangs[*].placement"
_NODE_STATES = {"unschedulable": "make {} schedulable", "down": "bring {} back up"}
_PREEMPTIBLE = "make it preemptible", gang_with(preemptible=True)


def round_rules(case: GangCase) -> Iterator[RelaxableRule]:
    """Those that pass with time come first."""
    round, rest = case.round, case.isolated.rest
    if running := rest.occupants():
        gpus = counted(sum(case.standings[gang.name].held_gpus for gang in running) / 1000, "GPU")
        meaning = f"what {counted(len(running), 'other gang')} already hold"
        yield RelaxableRule(RUNNING, gpus, meaning, partial(IsolatedRound.with_round, gangs=(), held_room=()))
    yield from (_backoff(case, held) for held in rest.reservations)
    yield from (_reservation(case, held) for held in case.isolated.barred)
    yield from _set_aside(case)
    yield from starmap(_maintenance, enumerate(round.maintenance))
    for state, change in _NODE_STATES.items():
        if closed := dict.fromkeys(node.name for node in round.nodes if getattr(node, state)):
            nodes, drop = hostlist.compress(closed), partial(_opening, closed, state)
            yield RelaxableRule(f"nodes[*].{state}", nodes, "these take no pods", drop, change.format(nodes))
    yield from _queues(case)
    yield from _taints(case)
    if level := round.boundary:
        drop = partial(IsolatedRound.with_round, boundary=None)
        yield RelaxableRule("boundary", level, f"no gang spans more than one {level}", drop)


def _opening(nodes: Collection[str], state: str, isolated: IsolatedRound) -> IsolatedRound:
    return replace(isolated, rest=isolated.rest.with_nodes(nodes, **{state: False}))


def _backoff(case: GangCase, held: Reservation) -> RelaxableRule:
    position = [one.gang for one in case.round.reservations].index(held.gang)
    ends = max(1, held.evicts_after or 0)
    waiting = f"wait {duration(ends - case.gang.waited)} more, until it may evict again"
    path, meaning = f"reservations[{position}].evictsAfter", "it has just been evicted, and evicts nobody yet"
    drop, milder = partial(IsolatedRound.with_round, reservations=()), [(waiting, gang_with(waited=ends))]
    return RelaxableRule(path, duration(ends), meaning, drop, "let it evict at once", milder)


def _reservation(case: GangCase, held: Reservation) -> RelaxableRule:
    stated, own = [(one.gang, {*one.nodes}) for one in case.round.reservations], (held.gang, {*held.nodes})
    path = f"reservations[{stated.index(own)}]" if own in stated else "plan.reservations"
    return RelaxableRule(
        path,
        hostlist.compress(held.nodes),
        f"reserved for {held.gang}, whose turn comes first",
        lambda isolated: replace(isolated, barred=others(isolated.barred, held)),
        f"lift the reservation for {held.gang}",
    )


def _set_aside(case: GangCase) -> Iterator[RelaxableRule]:
    round, aside = case.round, case.verifier.standing.aside
    if holders := [name for name in aside.restarts if name != case.gang.name]:
        own, names = tuple(one for one in round.restarts if one.gang not in holders), some(holders)
        drop, nodes = partial(IsolatedRound.with_round, restarts=own), hostlist.compress(aside.held)
        yield RelaxableRule(
            "restarts", nodes, f"held for {names} to restart", drop, f"wait out the hold of {names}"
        )
    if aside.spares:
        nodes, meaning = hostlist.compress(aside.spares), "kept for the gangs that lose a node"
        yield RelaxableRule("spares", nodes, meaning, _without_spares, "keep no spares", [_PREEMPTIBLE])
    if case.gang.spares:
        path, meaning = f"gangs[{round.gangs.index(case.gang)}].spares", "nodes to keep beside it"
        yield RelaxableRule(path, case.gang.spares, meaning, gang_with(spares=None), "ask for no spares")


def _without_spares(isolated: IsolatedRound) -> IsolatedRound:
    gangs = tuple(gang.replace(spares=None) for gang in isolated.rest.gangs)
    return isolated.with_round(spares=(), gangs=gangs)


def _maintenance(position: int, window: Maintenance) -> RelaxableRule:
    nodes, starts = hostlist.compress(window.nodes), duration(window.starts_in)
    shorter = f"give it a duration of at most {starts}", gang_with(duration=window.starts_in)
    return RelaxableRule(
        f"maintenance[{position}]",
        nodes,
        f"down in {starts}" if window.starts_in else "down now",
        lambda isolated: isolated.with_round(maintenance=others(isolated.rest.maintenance, window)),
        f"wait out the maintenance of {nodes}",
        [shorter, _PREEMPTIBLE] if window.starts_in else (),
    )


def _queues(case: GangCase) -> Iterator[RelaxableRule]:
    standings, need = case.verifier.standing.queues, case.standing.need
    for position, queue in enumerate(case.round.queues):
        if queue.name not in standings[case.standing.queue].line:
            continue
        held, changed = standings[queue.name].held, partial(IsolatedRound.with_queue, name=queue.name)
        if queue.limit is not None:
            enough = -(-(held + need) // 1000)
            raised = f"raise the limit of {queue.name} to {enough:,}", partial(changed, limit=enough)
            milder = [raised] if isinstance(queue.limit, int | float) and enough > queue.limit else []
            meaning = f"the most GPUs for {queue.name}, which holds {number(held / 1000)}"
            drop, change = partial(changed, limit=None), f"lift the limit of {queue.name}"
            yield RelaxableRule(f"queues[{position}].limit", queue.limit, meaning, drop, change, milder)
        if queue.quota is not None and queue.borrowing != "any" and not case.gang.preemptible:
            meaning = f"the most GPUs for the gangs of {queue.name} that are not preemptible"
            # Taking the quota away would also take away the right to reclaim it.
            drop, change = partial(changed, borrowing="any"), f"give {queue.name} borrowing: any"
            path = f"queues[{position}].quota"
            yield RelaxableRule(path, queue.quota, meaning, drop, change, [_PREEMPTIBLE])


def _taints(case: GangCase) -> Iterator[RelaxableRule]:
    """One rule for each key that some role does not tolerate."""
    found: dict[str, tuple[str, Taint, dict[str, None]]] = {}
    bars: dict[Taint, bool] = {}
    for n, node in enumerate(case.round.nodes):
        for t, taint in enumerate(node.taints):
            if taint not in bars:
                only = node.replace(taints=(taint,))
                bars[taint] = any(untolerated(role, only, HARD) for role in case.gang.roles)
            if bars[taint]:
                found.setdefault(taint.key, (f"nodes[{n}].taints[{t}]", taint, {}))[2][node.name] = None
    for key, (path, taint, nodes) in found.items():
        meaning = f"not tolerated, on {some(list(nodes), 3)}"
        yield RelaxableRule(path, taint, meaning, partial(_tolerating, key), f"tolerate the taint {key}")


def _tolerating(key: str, isolated: IsolatedRound) -> IsolatedRound:
    added = Toleration(key=key, operator="Exists")
    roles = (role.replace(tolerations=(*role.tolerations, added)) for role in isolated.gang.roles)
    return isolated.with_gang(roles=tuple(roles))
