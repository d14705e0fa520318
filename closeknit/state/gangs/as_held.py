"""A gang that asks for no more than it holds."""

from collections import Counter
from collections.abc import Sequence

from closeknit.models import Affinity, Gang, Pod, Role


def as_held(gang: Gang, held: Sequence[Pod]) -> Gang:
    """The gang as if it asked for no more than these pods."""
    if len(held) == sum(role.replicas for role in gang.roles):
        return gang if held == gang.placement else gang.replace(placement=tuple(held))
    counts: Counter[str] = Counter()
    pods = []
    for pod in sorted(held, key=lambda pod: pod.index):
        pods.append(pod.replace(index=counts[pod.role]))
        counts[pod.role] += 1

    def among_held(rules: tuple[Affinity, ...]) -> tuple[Affinity, ...]:
        left = ((rule, tuple(name for name in rule.roles if name in counts)) for rule in rules)
        return tuple(
            rule.replace(roles=names)
            for rule, names in left
            if len(names) >= min(len(rule.roles), 1 if rule.selector is not None else 2)
        )

    fields = {
        "roles": tuple(_cut(role, counts[role.name]) for role in gang.roles if role.name in counts),
        "placement": tuple(pods),
        "movable": gang.movable and all(counts[role.name] >= role.minimum for role in gang.roles),
        "affinity": among_held(gang.affinity),
        "anti_affinity": among_held(gang.anti_affinity),
    }
    return gang.replace(**fields)


def _cut(role: Role, count: int) -> Role:
    slices = role.slices if role.slices and count % role.slices[0].size == 0 else ()
    return role.replace(replicas=count, min_replicas=min(role.minimum, count), slices=slices)
