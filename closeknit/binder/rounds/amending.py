"""Tell a round what only the binder knows: held places, refusals, and how much it may evict."""

from collections.abc import Collection, Iterable, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.confining import with_nodes
from closeknit.binder.backoff import Refusal
from closeknit.binder.journal import Intent
from closeknit.binder.view import is_ours, pods_of
from closeknit.models import DisruptionBudget, Gang, Pod, Reservation, Round

_FIXED = {"preemptible": False, "movable": False}


def with_intents(round: Round, found: Translation, intents: Collection[Intent]) -> Round:
    """A stand-in runs on each intent's places. Its gang waits, and no victim is evicted twice."""
    if not intents:
        return round
    gangs = {gang.name: gang for gang in round.gangs}
    victims = {uid for intent in intents for uid in intent.victims}
    for name, gang in gangs.items() if victims else ():
        if any(pod.uid in victims for pod in pods_of(found, name)):
            gangs[name] = gang.model_copy(update=_FIXED | {"hold": "its pods are being evicted"})
    stand_ins = []
    for number, intent in enumerate(intents):
        own = gangs.get(intent.gang)
        if own and intent.pods:
            gangs[own.name] = own.model_copy(update=_FIXED | {"hold": _awaited(intent)})
        if (shape := intent.moved or own) and intent.pods and suits(shape, intent.pods):
            fields = {"name": f"places {number} held for {intent.gang}"[:200], "placement": intent.pods}
            stand_ins.append(shape.model_copy(update=_FIXED | fields | {"hold": "it only holds room"}))
    return round.model_copy(update={"gangs": (*gangs.values(), *stand_ins)})


def suits(gang: Gang, places: Iterable[Pod]) -> bool:
    """A gang may have been edited since its places were planned."""
    roles = {role.name: role for role in gang.roles}
    return all(
        (role := roles.get(pod.role)) and pod.index < role.replicas and len(pod.gpus) == role.gpus
        for pod in places
    )


def _awaited(intent: Intent) -> str:
    what = "its volumes" if intent.selected else "its new pods" if intent.moved else "evicted pods to end"
    return f"its places are held while it waits for {what}"


def with_refusals(round: Round, refusals: Mapping[str, Refusal], now: float) -> Round:
    def refused(gang: Gang) -> Gang:
        if (refusal := refusals.get(gang.name)) is None or gang.hold:
            return gang
        if now < refusal.until:
            return gang.model_copy(update={"hold": refusal.message[:1000]})
        roles = tuple(with_nodes(role, "NotIn", refusal.nodes) for role in gang.roles)
        return gang.model_copy(update={"roles": roles})

    return round.model_copy(update={"gangs": tuple(map(refused, round.gangs))}) if refusals else round


def with_limits(
    round: Round, found: Translation, evictions: int, reservations: Iterable[Reservation]
) -> Round:
    """At most so many pods are evicted, and only ours. None that nothing would recreate is moved."""
    nodes, timeout = {node.name for node in round.nodes}, round.options.repair_timeout
    left = evictions

    def limited(gang: Gang) -> Gang:
        nonlocal left
        if not gang.placement:
            return gang
        pods, fields = pods_of(found, gang.name), dict[str, object]()
        ours, recreated = is_ours(found, gang.name), all(pod.recreated for pod in pods)
        if gang.movable and not (ours and recreated):
            fields["movable"] = False
        if gang.preemptible and not ours:
            fields["preemptible"] = False
        if lost := next((pod for pod in pods if pod.node and pod.node not in nodes), None):
            fields["hold"] = f"pod {lost.name} is on {lost.node}, which is gone, and must be replaced first"
        elif gang.waited >= timeout and not gang.hold and not is_whole(gang, nodes):
            if ours and recreated and len(gang.placement) <= left:  # no budget in a round covers this
                left -= len(gang.placement)
            else:
                fields["waited"] = 0.999 * timeout
        return gang.model_copy(update=fields) if fields else gang

    gangs = tuple(map(limited, round.gangs))
    names = {gang.name for gang in gangs}
    return round.model_copy(
        update={
            "gangs": gangs,
            "disruption_budgets": (*round.disruption_budgets, DisruptionBudget(selector={}, pods=left)),
            "reservations": tuple(r for r in reservations if r.gang in names and nodes.issuperset(r.nodes)),
            "options": round.options if left else round.options.model_copy(update={"move_budget": 0}),
        }
    )


def is_whole(gang: Gang, nodes: Collection[str]) -> bool:
    held = [pod.role for pod in gang.placement if pod.node in nodes]
    return all(held.count(role.name) >= role.minimum for role in gang.roles)


def asks(gang: Gang) -> bool:
    """Whether a solve could give it a pod."""
    return not gang.hold and len(gang.placement) < sum(role.replicas for role in gang.roles)
