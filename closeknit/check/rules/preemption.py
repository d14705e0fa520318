"""A preemption stops a preemptible gang, or its extras, for a gang that outranks it and needs the room."""

from collections import defaultdict
from collections.abc import Iterator

from closeknit.check.eviction_terms import EvictionTerms
from closeknit.check.pods import pod_name
from closeknit.check.trial import Evicted, Faults, Trial
from closeknit.models.units import from_thousandths


def check(trial: Trial) -> Faults:
    victims = [evicted for evicted in trial.evicted.values() if evicted.entry.action == "preempt"]
    if not victims:
        return
    terms = EvictionTerms(trial)
    losses = defaultdict(list)
    for evicted in victims:
        name = evicted.gang.name
        faults = [*_pods(evicted)]
        if not evicted.own:
            faults += terms.faults(evicted)
            if not evicted.gang.preemptible:
                faults.append("it is not preemptible")
            if terms.helped(evicted):
                faults += _cause(trial, evicted)
                for loan in trial.standing.protectors(evicted.entry.for_, name):
                    losses[loan].append(evicted)
        yield from ((name, fault) for fault in faults)
    for (queue, model, borrowed), lost in losses.items():
        gpus, smallest = sum(each.gone.gpus for each in lost), min(reversed(lost), key=_claim)
        if gpus - _claim(smallest) >= borrowed:
            sums = f"loses {from_thousandths(gpus)} GPUs, and borrows {from_thousandths(borrowed)}"
            yield smallest.gang.name, f"its queue {queue} {sums}" + (f" {model}" if model else "")


def _claim(evicted: Evicted) -> int:
    """The fewest GPUs that would undo it."""
    if len(evicted.pods) < len(evicted.standing.held):
        return evicted.gone.gpus
    return sum(min(len(gone.pods), gone.role.minimum) * gone.role.milli_gpus for gone in evicted.gone.roles)


def _pods(evicted: Evicted) -> Iterator[str]:
    held = {(pod.role, pod.index): pod.node for pod in evicted.standing.held}
    for pod in evicted.entry.pods:
        if held.get((pod.role, pod.index)) != pod.node:
            yield f"it holds no {pod_name(pod)} on {pod.node}"
    if len(evicted.pods) == len(held):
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


def _cause(trial: Trial, evicted: Evicted) -> Iterator[str]:
    standing, helped = trial.standing, evicted.entry.for_
    if not standing.known[helped].preempts:
        yield f"{helped} preempts nobody"
    elif not standing.outranks(helped, evicted.gang.name):
        yield f"{helped} has no higher priority, and no quota of its own to reclaim these GPUs by"
    if set(evicted.gone.sites).isdisjoint(trial.new_sites(helped)):
        queues = standing.queues
        above_both = set(queues[evicted.standing.queue].line) & set(queues[standing.gangs[helped].queue].line)
        if not any(queues[name].queue.is_limited for name in above_both):
            yield f"{helped} gets no pod on a node that it leaves, and they share no limit"
