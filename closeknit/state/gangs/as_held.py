"""A gang that asks for no more than it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from closeknit.models import Affinity, Gang, Pod, Role


def as_held(gang: Gang, held: Sequence[Pod]) -> Gang:
    """The gang as if it asked for no more than these pods. Those of each role are numbered from 0."""
    if len(held) == sum(role.replicas for role in gang.roles):
        return gang if held == gang.placement else gang.replace(placement=tuple(held))
    counts: Counter[str] = Counter()
    pods = []
    for pod in sorted(held, key=lambda pod: pod.index):
        pods.append(pod.replace(index=counts[pod.role]))
        counts[pod.role] += 1
    return _with_replicas(gang, counts).replace(placement=tuple(pods))


def real_indexes(pods: Iterable[Pod], held: Iterable[Pod]) -> tuple[Pod, ...]:
    """Undoes the numbering of `as_held`."""
    indexes = defaultdict(list)
    for pod in sorted(held, key=lambda pod: pod.index):
        indexes[pod.role].append(pod.index)
    return tuple(pod.replace(index=indexes[pod.role][pod.index]) for pod in pods)


def at_minimum(gang: Gang) -> Gang:
    """The gang as if it held no pod, and asked for no extras."""
    if any(role.minimum < role.replicas for role in gang.roles):
        gang = _with_replicas(gang, Counter({role.name: role.minimum for role in gang.roles}))
    return gang.replace(placement=())


def _with_replicas(gang: Gang, counts: Counter[str]) -> Gang:
    def among_kept(rules: tuple[Affinity, ...]) -> tuple[Affinity, ...]:
        left = ((rule, tuple(name for name in rule.roles if counts[name])) for rule in rules)
        return tuple(
            rule.replace(roles=names)
            for rule, names in left
            if len(names) >= min(len(rule.roles), 1 if rule.selector is not None else 2)
        )

    return gang.replace(
        roles=tuple(_cut(role, counts[role.name]) for role in gang.roles if counts[role.name]),
        movable=gang.movable and all(counts[role.name] >= role.minimum for role in gang.roles),
        affinity=among_kept(gang.affinity),
        anti_affinity=among_kept(gang.anti_affinity),
    )


def _cut(role: Role, count: int) -> Role:
    slices = role.slices if role.slices and count % role.slices[0].size == 0 else ()
    return role.replace(replicas=count, min_replicas=min(role.minimum, count), slices=slices)
