"""Tell a round what only the binder knows: held places, refusals, and whom it may evict."""

from collections.abc import Collection, Iterable, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.edits import with_nodes
from closeknit.binder.journal.backoff import BackoffEntry
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import is_ours, pods_of
from closeknit.binder.plan.intents import victims_in
from closeknit.models import Gang, Pod, Reservation, Round


def with_intents(round: Round, cluster: Translation, intents: Collection[Intent]) -> Round:
    """Each intent's places are held. Its gang waits, and no victim is evicted twice."""
    if not intents:
        return round
    gangs, victims = {gang.name: gang for gang in round.gangs}, victims_in(intents)
    leaving = (
        name for name in gangs if victims and any(pod.uid in victims for pod in pods_of(cluster, name))
    )
    holds, held_room = dict.fromkeys(leaving, "its pods are being evicted"), []
    for intent in (intent for intent in intents if intent.pods):
        holds[intent.gang] = _awaited(intent)
        if (shape := intent.moved or gangs.get(intent.gang)) and _suits(shape, intent.pods):
            held_room.append(shape.replace(placement=intent.pods))
    for name in holds.keys() & gangs.keys():
        gangs[name] = gangs[name].replace(preemptible=False, movable=False, hold=holds[name])
    return round.replace(gangs=tuple(gangs.values()), held_room=tuple(held_room))


def _suits(gang: Gang, places: Iterable[Pod]) -> bool:
    """A gang may have been edited since its places were planned."""
    roles = {role.name: role for role in gang.roles}
    return all(
        (role := roles.get(pod.role)) and pod.index < role.replicas and len(pod.gpus) == role.gpus
        for pod in places
    )


def _awaited(intent: Intent) -> str:
    what = "its volumes" if intent.selected else "its new pods" if intent.moved else "evicted pods to end"
    return f"its places are held while it waits for {what}"


def with_refusals(round: Round, refusals: Mapping[str, BackoffEntry], now: float) -> Round:
    def refused(gang: Gang) -> Gang:
        if (refusal := refusals.get(gang.name)) is None or gang.hold:
            return gang
        if now < refusal.until:
            return gang.replace(hold=refusal.message[:1000])
        return gang.replace(roles=tuple(with_nodes(role, "NotIn", refusal.nodes) for role in gang.roles))

    return round.replace(gangs=tuple(map(refused, round.gangs))) if refusals else round


def with_limits(round: Round, cluster: Translation, reservations: Iterable[Reservation]) -> Round:
    """Only our pods are evicted, and none that nothing would recreate is moved."""
    nodes = round.nodes_up()

    def limited(gang: Gang) -> Gang:
        if not gang.placement:
            return gang
        pods, fields = pods_of(cluster, gang.name), dict[str, object]()
        ours = is_ours(cluster, gang.name)
        if gang.movable and not (ours and all(pod.recreated for pod in pods)):
            fields["movable"] = False
        if gang.preemptible and not ours:
            fields["preemptible"] = False
        if lost := next((pod for pod in pods if pod.node and pod.node not in nodes), None):
            fields["hold"] = f"pod {lost.name} is on {lost.node}, which is gone, and must be replaced first"
        return gang.replace(**fields) if fields else gang

    gangs = tuple(map(limited, round.gangs))
    names = {gang.name for gang in gangs}
    kept = tuple(one for one in reservations if one.gang in names and nodes.issuperset(one.nodes))
    return round.replace(gangs=gangs, reservations=kept)
