"""The devices of a site, pod by pod: for NICs, shares, requests, counters and unlike GPUs."""

from collections import defaultdict

from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.builder import Amount, CpModelBuilder
from closeknit.solver.cpsat.variables import GangVariables, NodeGroup, PodVariables
from closeknit.solver.problem.devices.layout import DeviceDemand, Extras, bits


def add_seats(
    model: CpModelBuilder, site: NodeGroup, gang: GangVariables, pod_set: int, request: DeviceDemand
) -> None:
    layout, extras = site.free_devices.layout, request.extras or Extras()
    usable = (request.allowed if request.gpus else 0) | (extras.allowed_nics if extras.nics else 0)
    for options in extras.requests:
        for option in options:
            usable |= option.devices & ~layout.full & ~layout.nics
    usable &= site.free_devices.free | sum(site.free_devices.open_shares(extras))
    own = gang.spec.pod_sets[pod_set]
    seats: list[PodVariables] = []
    for _ in range(min(own.most, site.slots[own.pod_type]) if usable or request.extras else 0):
        seat = PodVariables(
            gang, pod_set, site.nodes[0], request, model.flag(), {bit: model.flag() for bit in bits(usable)}
        )
        if seats:
            model.cp.add_implication(seat.taken, seats[-1].taken)
        seats.append(seat)
        _gpus_and_nics(model, site, seat, extras)
        _requests(model, site, seat, extras)
    if seats:
        model.cp.add(model.sum(seat.taken for seat in seats) == gang.counts[pod_set][site])
    site.seats += seats
    gang.seats += seats


def _among(model: CpModelBuilder, seat: PodVariables, devices: int) -> Amount:
    return model.sum(flag for bit, flag in seat.devices.items() if bit & devices)


def _gpus_and_nics(model: CpModelBuilder, site: NodeGroup, seat: PodVariables, extras: Extras) -> None:
    layout, request = site.free_devices.layout, seat.request
    model.cp.add(_among(model, seat, layout.full) == request.gpus * seat.taken)
    model.cp.add(_among(model, seat, layout.nics) == extras.nics * seat.taken)
    if request.gpus > 1:
        scopes = [(points, scope, model.flag()) for points, scope in layout.scopes(request.plain)]
        model.cp.add(model.sum(flag for _, _, flag in scopes) == seat.taken)
        for _, scope, flag in scopes:
            model.cp.add(_among(model, seat, layout.full & ~scope) == 0).only_enforce_if(flag)
        seat.points = model.sum(points * flag for points, _, flag in scopes)
    unpaired = []
    for nic, flag in seat.devices.items() if request.gpus else ():
        if nic & layout.nics:
            unpaired.append(model.count(0 if extras.paired else 1))
            switch = next((switch for switch in layout.switches if switch & nic), 0)
            model.cp.add(flag <= unpaired[-1] + _among(model, seat, switch & layout.full))
    seat.unpaired = model.sum(unpaired)


def _requests(model: CpModelBuilder, site: NodeGroup, seat: PodVariables, extras: Extras) -> None:
    layout, later = site.free_devices.layout, []
    serves: dict[int, list[IntVar]] = defaultdict(list)
    by_option: dict[tuple[int, int], list[tuple[int, IntVar]]] = {}
    for request, options in enumerate(extras.requests):
        chosen = [model.flag() for _ in options]
        model.cp.add(model.sum(chosen) == seat.taken)
        for position, (option, flag) in enumerate(zip(options, chosen, strict=True)):
            answers = [(bit, model.flag()) for bit in seat.devices if bit & option.devices]
            model.cp.add(model.sum(answer for _, answer in answers) == option.size * flag)
            by_option[request, position] = answers
            later.append(position * flag)
            for bit, answer in answers:
                serves[bit].append(answer)
    for bit, flag in seat.devices.items():
        own = bit & (layout.full | layout.nics)
        model.cp.add(model.sum(serves[bit]) <= flag if own else model.sum(serves[bit]) == flag)
    for covered, values in extras.matches:
        picked = [(value, model.flag()) for value in values]
        model.cp.add_at_most_one(flag for _, flag in picked)
        for bit, answer in (entry for option in sorted(covered) for entry in by_option[option]):
            model.cp.add(answer <= model.sum(flag for value, flag in picked if value & bit))
    seat.later = model.sum(later)


def _draws(model: CpModelBuilder, site: NodeGroup, gpu: int) -> None:
    """The pods that share a GPU draw no more than it has."""
    new: dict[str, list[tuple[int, IntVar]]] = defaultdict(list)
    for seat in site.seats:
        for name, amount in seat.request.extras.draws if seat.request.extras and gpu in seat.devices else ():
            new[name].append((amount, seat.devices[gpu]))
    fixed = dict(next((drawn for shared, _, drawn in site.free_devices.shares if shared == gpu), ()))
    for name, drawing in new.items():
        left = site.free_devices.layout.gpu_resources[gpu].get(name, 0) - fixed.get(name, 0)
        old = [(dict(held.draws).get(name, 0), stay) for held, stay in site.stays if held.devices & gpu]
        fits = model.cp.add(model.sum(amount * flag for amount, flag in [*drawing, *old]) <= left)
        if sum(amount for amount, _ in old) > left:
            fits.only_enforce_if(model.positive(model.sum(flag for _, flag in drawing)))


def share_out(model: CpModelBuilder, site: NodeGroup) -> None:
    """Each device serves one pod, or shares that sum to one. Counters hold for the devices in use."""
    layout, fixed = site.free_devices.layout, {gpu: used for gpu, used, _ in site.free_devices.shares}
    in_use: dict[int, Amount] = dict.fromkeys(bits(layout.every & ~site.free_devices.free), 1)
    fresh: dict[int, Amount] = {}
    for bit in bits(site.free_devices.free | sum(fixed)):
        seats = [(seat, seat.request.extras) for seat in site.seats if bit in seat.devices]
        new = [
            ((extras and bit & layout.full and extras.share) or 1000, seat.devices[bit])
            for seat, extras in seats
        ]
        old = [
            ((bit & layout.full and held.share) or 1000, stay)
            for held, stay in site.stays
            if held.devices & bit
        ]
        taken = model.sum(flag for _, flag in new)
        if new:
            fits = model.cp.add(
                model.sum(amount * flag for amount, flag in [*new, *old]) <= 1000 - fixed.get(bit, 0)
            )
            if sum(amount for amount, _ in old) + fixed.get(bit, 0) > 1000:
                fits.only_enforce_if(model.positive(taken))
        if bit & layout.full:
            _draws(model, site, bit)
        if layout.counters and bit not in fixed:
            kept = model.positive(model.sum(stay for _, stay in old))
            in_use[bit] = model.positive(taken + kept)
            fresh[bit] = in_use[bit] - kept
    for capacity, amounts in layout.counters:
        drawn = model.sum(amount * in_use.get(bit, 0) for bit, amount in amounts.items())
        adds = model.positive(model.sum(fresh.get(bit, 0) for bit, amount in amounts.items() if amount))
        model.cp.add(drawn <= capacity).only_enforce_if(adds)
