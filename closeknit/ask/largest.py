"""The largest gang of a shape that fits now, at each level."""

from collections.abc import Iterator
from contextlib import suppress

from closeknit.ask.answers import Fit, LargestGang
from closeknit.ask.frozen_round import Asked, FrozenRound, Progress, asking, lone, unused
from closeknit.models import NODE, Gang, InputError, Plan, Pod, Role, Round
from closeknit.models.arguments import checked
from closeknit.models.limits import MAX_REPLICAS
from closeknit.models.units import from_thousandths, thousandths
from closeknit.models.words import counted
from closeknit.state.gangs.as_held import at_minimum


@checked
def largest_gang(
    round: Round, gang: Asked, *, effort: int | None = None, progress: Progress | None = None
) -> LargestGang:
    """The role with the most GPUs grows, and each level in turn is the gang's `required`."""
    frozen = FrozenRound(round, effort, progress)
    stated = frozen.gang(gang)
    if stated.placement or stated.hold:  # then it is one more of its kind
        name = unused(stated.name[:200], frozen.standings)
        stated = stated.replace(name=name, placement=(), hold=None, waited=0)
    frozen.close_reserved(stated)
    spec = asking(at_minimum(stated))
    spec = spec.replace(topology=spec.topology.replace(required=None, preferred=None))
    role = max(spec.roles, key=lambda role: role.replicas * role.milli_gpus)
    if not role.gpus:
        raise InputError("needs no GPUs, so they set no limit to its size", ("gang",))
    levels, fits = [None, *round.levels, *round.side_levels, NODE], list[Fit]()
    with suppress(KeyboardInterrupt):
        for level in levels:
            frozen.progress(len(fits), len(levels), level or "the cluster")
            fits.append(_largest(frozen, spec.replace(topology=spec.topology.replace(required=level)), role))
    if not fits:
        raise KeyboardInterrupt
    return LargestGang(
        summary=f"At most {'; '.join(_in_words(fits))}.{_remark(frozen, spec, role, fits[0])}",
        proven=all(fit.pods == fit.bound for fit in fits),
        interrupted=len(fits) < len(levels),
        role=role.name,
        levels=tuple(fits),
    )


def _largest(frozen: FrozenRound, gang: Gang, role: Role) -> Fit:
    unit, level = role.slices[0].size if role.slices else 1, gang.topology.required
    others = sum(one.replicas * one.milli_gpus for one in gang.roles if one is not role)
    bound = _room(frozen, lone(gang, role, unit)) // unit * unit
    pods: tuple[Pod, ...] = ()
    if bound:  # greedy most often places as many as there is room for
        plan = _solve(frozen, _sized(gang, role, bound, bound), 0)
        if not plan.placements:
            plan = _solve(frozen, _sized(gang, role, unit, bound), None)
            if plan.bounds.gpus is not None:
                most = max(0, thousandths(plan.bounds.gpus) - others) // role.milli_gpus
                bound = min(bound, most // unit * unit)
        pods = plan.placements[0].pods if plan.placements else ()
    count, names = sum(pod.role == role.name for pod in pods), frozen.tree.cluster.domain_names
    return Fit(
        level=level,
        pods=count,
        gpus=from_thousandths(count and others + count * role.milli_gpus),
        bound=bound,
        domain=names[frozen.tree.domain_of(pods[0].node, level)] if pods and level else None,
        placement=pods,
    )


def _remark(frozen: FrozenRound, gang: Gang, role: Role, fit: Fit) -> str:
    """Why the cluster takes fewer pods than its free GPUs suggest."""
    unit = role.slices[0].size if role.slices else 1
    if not fit.bound:
        waiting = _solve(frozen, _sized(gang, role, unit, unit), 0).unplaced
        return "".join(f" The smallest waits: {one.message}." for one in waiting if one.gang == gang.name)
    more = fit.bound + unit
    if more > _room(frozen, lone(gang, role, unit)):
        return ""
    larger = _sized(gang, role, more, more)
    roles = tuple(one.replace(mix_models=True) for one in larger.roles)
    plan = _solve(frozen, larger.replace(roles=roles), 0)
    return " More would fit, but a role keeps to one GPU model." if plan.placements else ""


def _solve(frozen: FrozenRound, gang: Gang, effort: int | None) -> Plan:
    return frozen.session.solve(frozen.round([gang]), effort=effort)


def _sized(gang: Gang, role: Role, least: int, most: int) -> Gang:
    sized = role.replace(min_replicas=least, replicas=most)
    return gang.replace(roles=tuple(sized if one is role else one for one in gang.roles))


def _room(frozen: FrozenRound, gang: Gang) -> int:
    """The most pods of a gang of one role that the free room could take."""
    room = frozen.session.free_room(frozen.round([gang]))
    return min(room.most_pods(gang.name, gang.topology.required), MAX_REPLICAS)


def _in_words(fits: list[Fit]) -> Iterator[str]:
    for fit in fits:
        found = f" ({fit.pods:,} found)" if fit.pods < fit.bound else ""
        count = f"{fit.bound:,}" if fit.level else counted(fit.bound, "pod")
        yield f"{count}{found} in {f'one {fit.level}' if fit.level else 'the cluster'}"
