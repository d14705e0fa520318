"""A preemption stops a preemptible gang, or its extras, for a gang that outranks it and needs the room.

**A preemption** stops a `preemptible` gang: all of it, or extras in whole runs of a role's first `slices`
entry, so that every role keeps its minimum. The gang that it is for gets a pod on a node that it leaves, or
both lie under one queue that has a limit of any kind. That gang `preempts`, and has a higher priority or
**reclaims**: it is within quota, and the victim does not lie under the queue of its claim. So between teams
that only share a parent's quota, priority alone counts. Under quotas by model, the victim must hold no GPU,
or one of a model in which the gang's need fitted.

Queues may forbid more. One that is not `reclaimable` loses nothing to gangs outside it. One with a higher
`priority` than its sibling loses to that sibling's gangs only if they reclaim. The gangs of one with a
`preemption` policy preempt only as that says, and only under their own top queue or in no queue.

A queue's **borrowed** GPUs are those that it holds above its quota. A queue with a quota loses to gangs
outside it no more than it must: with any one such eviction undone, it would still borrow. A gang that is
stopped whole counts as undone once it has its minimum. Gangs that are not within quota take it less far
below its quota than the need of any of its gangs that waits and `preempts`, which would reclaim at once.
Under a quota by model this holds for each model. A victim counts, with all its GPUs, toward the one of its
models that the queue borrows most of (of all models if it holds no GPU, and among equals the first by name).
"""

from collections import defaultdict
from collections.abc import Iterator

from closeknit.check.context import Evicted, Faults, PlanContext
from closeknit.check.rules.aside import takes_back_a_spare
from closeknit.check.rules.evictions import EvictionTerms
from closeknit.models.steps import WITHIN_QUOTA
from closeknit.models.units import from_thousandths
from closeknit.state.gangs.minimum import minimum_gpus
from closeknit.state.gangs.pods import pod_name
from closeknit.state.queues.tree import by_model


def preemption(context: PlanContext) -> Faults:
    victims = [evicted for evicted in context.evicted.values() if evicted.entry.action == "preempt"]
    if not victims:
        return
    terms = EvictionTerms(context)
    losses, lowered = defaultdict(list), defaultdict(list)
    for evicted in victims:
        name = evicted.gang.name
        faults = [*_pods(evicted)]
        if not evicted.own and not takes_back_a_spare(context, evicted):
            faults += terms.faults(evicted)
            if not evicted.gang.preemptible:
                faults.append("it is not preemptible")
            if terms.helped(evicted):
                faults += _cause(context, evicted)
                for quota in context.standing.protectors(evicted.entry.for_, name):
                    losses[quota].append(evicted)
                for protected in context.standing.guarding(evicted.entry.for_, name):
                    is_whole = len(evicted.gone.pods) == len(evicted.standing.held)
                    if is_whole or (protected.model and len(context.standing.models(name)) > 1):
                        lowered[protected].append(evicted.gang)
        yield from ((name, fault) for fault in faults)
    overdrawn = set()
    for (queue, model, borrowed), lost in losses.items():
        gpus, smallest = sum(each.gone.gpus for each in lost), min(reversed(lost), key=_claim)
        if gpus - _claim(smallest) >= borrowed:
            overdrawn.add(queue)
            sums = f"loses {from_thousandths(gpus)} GPUs, and borrows {from_thousandths(borrowed)}"
            yield smallest.gang.name, f"its queue {queue} {sums}" + (f" {model}" if model else "")
        elif borrowers := [each for each in lost if each.stage.group != WITHIN_QUOTA]:
            below = sum(each.gone.gpus for each in borrowers) - borrowed
            need = context.standing.least_needs.get(queue)
            if need is not None and below >= need:
                overdrawn.add(queue)
                gap = f"{from_thousandths(below)} GPUs below its quota, which a waiting gang would reclaim"
                yield borrowers[-1].gang.name, f"gangs that are not within quota take its queue {queue} {gap}"
    for protected, gangs in lowered.items():
        if protected.queue not in overdrawn and not protected.survives(map(minimum_gpus, gangs)):
            amount = f"{from_thousandths(protected.gpus)} {protected.model or 'GPUs'}"
            what = f"{amount} of priority {protected.priority}"
            yield gangs[-1].name, f"the quota of {protected.queue} guarantees {what}, and fewer would be left"


def _claim(evicted: Evicted) -> int:
    """The fewest GPUs that would undo it."""
    if len(evicted.gone.pods) < len(evicted.standing.held):
        return evicted.gone.gpus
    return sum(min(len(gone.pods), gone.role.minimum) * gone.role.milli_gpus for gone in evicted.gone.roles)


def _pods(evicted: Evicted) -> Iterator[str]:
    held = {(pod.role, pod.index): pod.node for pod in evicted.standing.held}
    for pod in evicted.entry.pods:
        if held.get((pod.role, pod.index)) != pod.node:
            yield f"it holds no {pod_name(pod)} on {pod.node}"
    if len(evicted.gone.pods) == len(held):
        return
    if evicted.own:
        yield "it is released, and keeps some of its pods"
        return
    for gone in evicted.gone.roles:
        role = gone.role
        kept = [index for name, index in held if name == role.name and index not in gone.pods]
        size = role.slices[0].size if role.slices else 1
        if len(kept) < role.minimum:
            yield f"{role.name} keeps {len(kept)} pods, and its minimum is {role.minimum}"
        elif split := {index // size for index in kept} & {index // size for index in gone.pods}:
            yield f"it loses only part of the slice from {role.name}-{min(split) * size}"


def _cause(context: PlanContext, evicted: Evicted) -> Iterator[str]:
    standing, helped = context.standing, evicted.entry.for_
    if not standing.known[helped].preempts:
        yield f"{helped} preempts nobody"
    elif refusal := standing.refusal(helped, evicted.gang.name):
        yield refusal
    elif not standing.outranks(helped, evicted.gang.name):
        if not standing.gangs[helped].backs_off:  # the terms of every eviction say that
            yield f"{helped} has no higher priority, and no quota of its own to reclaim these GPUs by"
    elif (owed := standing.owed_models(helped, evicted.gang.name)) is not None:
        placed = context.placed[helped]
        models = by_model(placed.gang, placed.after.pods, context.cluster.sites)
        if len(models) > 1 or owed.isdisjoint(models):
            yield f"{helped} preempts by its quota, and does not run on one model in which it fits that"
    if set(evicted.gone.sites).isdisjoint(context.new_sites(helped)):
        queues = standing.queues
        above_both = set(queues[evicted.standing.queue].line) & set(queues[standing.gangs[helped].queue].line)
        if not any(queues[name].queue.is_limited for name in above_both):
            yield f"{helped} gets no pod on a node that it leaves, and they share no limit"
