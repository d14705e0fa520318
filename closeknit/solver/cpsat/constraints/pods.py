"""Gangs start whole, and their pods fit their nodes."""

import math

from closeknit.solver.cpsat.model import RoundModel


def start_whole_or_not_at_all(model: RoundModel) -> None:
    for gang in model.gangs:
        for pod_set, size in gang.sized:
            model.cp.add(size >= pod_set.count * gang.started)
            model.cp.add(size <= pod_set.most * gang.started)
            if pod_set.count < pod_set.most and pod_set.unit > 1:
                model.cp.add(size == pod_set.unit * model.count(pod_set.most // pod_set.unit))
            if pod_set.pinned and not pod_set.count:
                for other, more in gang.sized:
                    if other.role == pod_set.role:
                        model.cp.add(more * pod_set.most <= size * other.most)
        model.cp.add(model.sum(gang.sizes) >= gang.started)


def keep_within_resources(model: RoundModel) -> None:
    for group in model.groups:
        for resource, left in enumerate(group.spare) if not group.exclusive else ():
            users = [(one, need) for one in group.counts for r, need in one.needs if r == resource]
            stays = [(stay, need) for held, stay in group.stays for r, need in held.needs if r == resource]
            gpus = group.free_devices.gpus.bit_count()
            whole = all(one.gpus and not one.share and need * gpus <= left * one.gpus for one, need in users)
            if not users or (whole and not stays):
                continue  # the GPUs run out first
            unit = math.gcd(*(amount for _, amount in [*users, *stays]))
            new = model.sum(amount // unit * model.sum(group.counts[pod_type]) for pod_type, amount in users)
            old = model.sum(amount // unit * stay for stay, amount in stays)
            fits = model.cp.add(new + old <= left // unit)
            if sum(amount for _, amount in stays) > left:  # running pods overfill it, which is no fault
                fits.only_enforce_if(model.positive(new))


CONSTRAINTS = {"whole": start_whole_or_not_at_all, "resources": keep_within_resources}
