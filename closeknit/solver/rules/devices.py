"""Each pod gets devices of its own, or its share of a GPU, of a model and size that it accepts."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.models.units import thousandths
from closeknit.solver.devices.layout import Draws, Extras, Layout, Request, bits, nested
from closeknit.solver.rules import locality, requests
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Sequence

    from closeknit.models import Role
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.devices.stock import Stock
    from closeknit.solver.index import Holding
    from closeknit.solver.indexing.cluster import Cluster
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Shape
    from closeknit.solver.tree import Flags


def suited(cluster: Cluster, role: Role) -> Flags:
    """The nodes with a GPU of the right size, and one of the right model."""
    large = cluster.gpu_memory >= (role.gpu_memory or 0)
    return large & cluster.with_model(role.gpu_models) if role.gpu_models else large


def draws_of(role: Role) -> Draws:
    return tuple(sorted((name, thousandths(amount)) for name, amount in role.gpu_resources.items() if amount))


def request(layout: Layout, role: Role) -> Request:
    """On a suited node, which devices will do."""
    allowed, draws = layout.full, draws_of(role)
    for gpu in range(layout.size):
        wrong_model = role.gpu_models and layout.models[gpu] not in role.gpu_models
        unsuited = layout.mixed and (wrong_model or layout.memory[gpu] < (role.gpu_memory or 0))
        unsuited = unsuited or (bool(draws) and not all(layout.draws_left(1 << gpu, (), draws)))
        if unsuited or layout.bandwidth[gpu] < (role.min_nvlink_bandwidth or 0):
            allowed ^= 1 << gpu
    if role.gpu_choice == "advice":
        together = not layout.size or locality.required(role) <= layout.shared(layout.full)
        allowed = allowed if together and allowed == layout.full else 0
    extras = None
    if role.gpu_share or role.nics or role.device_requests or (role.gpus and layout.counters):
        share, paired = thousandths(role.gpu_share or 0), role.locality.nic == "required"
        extras = Extras(share, role.nics, layout.nics, paired, None, *requests.resolved(layout, role), draws)
    return Request(role.gpus, allowed, locality.required(role), extras)


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    left: dict[int, Stock] = {}
    for part, node, devices in pods:
        wanted = shape.parts[part].kind.requests[ledger.layout[node]]
        stock = left.get(node) or ledger.stock(node)
        layout, free = stock.layout, stock.free
        gpus = devices & layout.full
        if extras := wanted.extras:
            nics = devices & layout.nics
            free |= sum(stock.open_shares(extras))
            if nics.bit_count() != extras.nics or not layout.within_counters(
                layout.every & ~stock.free, devices
            ):
                return "its NICs are too few, or its devices draw more than the node's counters have"
        elif gpus != devices:
            return "it gets devices that it does not ask for"
        if gpus.bit_count() != wanted.gpus or gpus & ~wanted.allowed or devices & ~free:
            return f"it does not get {wanted.gpus} free GPUs that suit it"
        if len(pods) > 1:
            left[node] = stock.without(devices, extras)
    return None


def _post(model: RoundModel) -> None:
    """The GPUs drawn from each scope must exist, and none may serve two. Seats post themselves."""
    for site in model.sites:
        if site.exclusive:
            model.cp.add(
                model.sum(count for counts in site.pods.values() for count in counts) <= len(site.nodes)
            )
            continue
        drawn: dict[int, list[Amount]] = defaultdict(list)
        for draw in site.draws:
            drawn[draw.scope].append(draw.gpus * draw.pods)

        def kept(gpus: int, stays: Sequence[tuple[Holding, Amount]] = site.stays) -> list[Amount]:
            return [(held.devices & gpus).bit_count() * stay for held, stay in stays if held.devices & gpus]

        if nested(drawn) and not any(held.share for held, _ in site.stays):
            for outer in drawn:
                inside = [gpus for scope in drawn if scope & outer == scope for gpus in drawn[scope]]
                model.cp.add(model.sum(inside + kept(outer)) <= outer.bit_count())
            continue
        uses = defaultdict(list)
        for scope, amounts in drawn.items():
            given = {gpu: model.flag() for gpu in bits(scope)}
            model.cp.add(model.sum(given.values()) == model.sum(amounts))
            for gpu, flag in given.items():
                uses[gpu].append(flag)
        for gpu, flags in uses.items():
            for stay in kept(gpu) or [0]:
                model.cp.add(model.sum(flags) + stay <= 1)


RULE = Rule("devices", "relaxed", refuse=_refuse, post=_post)
