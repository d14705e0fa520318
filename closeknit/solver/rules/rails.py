"""With required rail locality, all pods of a role have NICs on the same rails."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from closeknit.solver.devices.layout import Layout, Request
from closeknit.solver.rules.requests import has_extras
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import IntVar

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Kind, Pods, Shape


def confined(layouts: Iterable[Layout], kind: Kind, rails: frozenset[str]) -> tuple[Request, ...]:
    """The kind's requests, for NICs on exactly these rails."""
    requests = []
    for layout, request in zip(layouts, kind.requests, strict=True):
        assert request.extras is not None
        nics = sum(nic for nic, rail in layout.rail.items() if rail in rails)
        requests.append(request._replace(extras=request.extras._replace(allowed_nics=nics, rails=rails)))
    return tuple(requests)


@lru_cache(256)
def on_rails(layouts: tuple[Layout, ...], kind: Kind, rails: frozenset[str]) -> Kind:
    requests = confined(layouts, kind, rails)
    return replace(
        kind, requests=requests, devices=-1 - abs(hash(requests))
    )  # apart from the index's numbers


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    first: dict[int, frozenset[str]] = {}
    for number, node, devices in pods:
        part, rails = shape.parts[number], ledger.wiring[node].rails(devices)
        extras = part.kind.requests[ledger.layout[node]].extras
        wanted = first.setdefault(part.role, rails) if part.one_rail else extras and extras.rails
        if wanted and rails != wanted:
            return "the pods of a role would be on different rails"
    return None


def _post(model: RoundModel) -> None:
    used: dict[tuple[Candidate, int, str], IntVar] = defaultdict(model.flag)
    names = {rail for layout in model.index.layouts for rail in layout.rail.values()}
    for site in model.sites:
        for seat in site.seats:
            part, extras = seat.gang.shape.parts[seat.part], seat.request.extras
            for name in sorted(names) if part.one_rail or (extras and extras.rails) else ():
                nics = model.sum(
                    flag for nic, flag in seat.devices.items() if site.stock.layout.rail.get(nic) == name
                )
                if part.one_rail:
                    model.cp.add(nics >= 1).only_enforce_if(seat.taken, used[seat.gang, part.role, name])
                    model.cp.add(nics == 0).only_enforce_if(~used[seat.gang, part.role, name])
                elif extras and extras.rails and name in extras.rails:
                    model.cp.add(nics >= seat.taken)


RULE = Rule("rails", "relaxed", refuse=_refuse, post=_post, in_shape=has_extras)
