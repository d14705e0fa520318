"""With required rail locality, all pods of a role have NICs on the same rails."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from closeknit.solver.devices.layout import Layout, Request
from closeknit.solver.rules.requests import has_extras
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Kind, Pods, Shape
from closeknit.solver.state.bookkeeping import State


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


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    first: dict[int, frozenset[str]] = {}
    for number, node, devices in pods:
        part, rails = shape.parts[number], state.wiring[node].rails(devices)
        extras = part.kind.requests[state.layout[node]].extras
        wanted = first.setdefault(part.role, rails) if part.one_rail else extras and extras.rails
        if wanted and rails != wanted:
            return "the pods of a role would be on different rails"
    return None


RULE = Rule("rails", refuse=_refuse, in_shape=has_extras)
