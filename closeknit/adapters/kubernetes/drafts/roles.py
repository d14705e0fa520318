"""Cut a gang's pods into roles, such that every rule about some of its pods is one about whole roles."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, product

from closeknit.adapters.kubernetes.drafts.draft import (
    Colocation,
    Draft,
    DraftRule,
    Pods,
    SelectorRule,
    Separation,
    grouped,
)
from closeknit.adapters.kubernetes.nodes.network.levels import ResolvedLevel
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.models.limits import MAX_CROSSED_SLICES, MAX_ROLES


class TooManyRolesError(ValueError):
    pass


@dataclass(eq=False)
class RoleDraft:
    """One role of the round."""

    pods: list[PodInfo]
    name: str = ""
    topology: Raw = field(default_factory=dict)
    slices: list[Raw] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """Those that its nodes must have, because a required level goes by them."""
    minimum: int = 0
    missing: int = 0


def parts_of(draft: Draft, likeness: Mapping[PodInfo, Hashable]) -> list[RoleDraft]:
    """Only pods of equal likeness share a role. The rules go into the parts and into the draft's fields."""
    runs = [rule for rule in draft.rules if isinstance(rule, Colocation) and rule.are_runs]
    runs.sort(key=lambda rule: (-max(map(len, rule.sets), default=0), not rule.exclusive))
    others = [rule for rule in draft.rules if not (isinstance(rule, Colocation) and rule.are_runs)]
    exclusive = [rule for rule in runs if rule.exclusive]
    if exclusive:  # sets of one size can be the slices of one role
        sizes = {pod: len(pods) for rule in exclusive for pods in rule.sets for pod in pods}
        likeness = {pod: (likeness[pod], sizes.get(pod)) for pod in draft.pods}
    while True:
        parts = _cut(draft, likeness, others)
        part_of = {pod: part for part in parts for pod in part.pods}
        for number, rule in enumerate(runs):
            if odd := _as_slices(rule, part_of):
                others += [Colocation([pods], rule.level, rule.required, False) for pods in odd]
                left_out = set(map(id, odd))
                runs[number] = rule._replace(sets=[pods for pods in rule.sets if id(pods) not in left_out])
                break
        else:
            break
    others += [_apart(rule, part_of) for rule in exclusive]
    for other in others:
        _state(draft, other, parts, part_of)
    return parts


def _apart(rule: Colocation, part_of: Mapping[PodInfo, RoleDraft]) -> Separation:
    """What is left of an exclusive rule, once slices keep the sets of each part from each other."""
    by_parts: dict[frozenset[RoleDraft], list[PodInfo]] = {}
    for pods in rule.sets:
        by_parts.setdefault(frozenset(part_of[pod] for pod in pods), []).extend(pods)
    return Separation(list(by_parts.values()) if len(by_parts) > 1 else [], rule.level, True)


def _cut(draft: Draft, likeness: Mapping[PodInfo, Hashable], rules: list[DraftRule]) -> list[RoleDraft]:
    inside: dict[PodInfo, list[int]] = {}
    sets = (pods for rule in rules for pods in ([rule.pods] if isinstance(rule, SelectorRule) else rule.sets))
    for number, pods in enumerate(sets):
        for pod in pods:
            inside.setdefault(pod, []).append(number)
    cut = grouped(draft.pods, lambda pod: (pod.role, likeness[pod], *inside.get(pod, ())))
    if len(cut) > MAX_ROLES:
        cause = f"its pods and their rules make {len(cut)} roles, and the limit is {MAX_ROLES}"
        raise TooManyRolesError(cause)
    parts, taken = [RoleDraft(pods) for pods in cut.values()], Counter[str]()
    for part in parts:
        name = shortened(str(part.pods[0].role), 200)
        taken[name] += 1
        part.name = name if taken[name] == 1 else f"{name}~{taken[name]}"
    return parts


def _as_slices(rule: Colocation, part_of: Mapping[PodInfo, RoleDraft]) -> list[Pods]:
    """Give the parts their slices. If some sets are not equal runs of a part, return those."""
    within: dict[RoleDraft, list[Pods]] = {}
    odd = []
    for pods in rule.sets:
        if len({part_of[pod] for pod in pods}) == 1:
            within.setdefault(part_of[pods[0]], []).append(pods)
        else:
            odd.append(pods)
    for part, sets in () if odd else within.items():
        size = max(map(len, sets))
        if short := [pods for pods in sets if len(pods) < size]:
            return short
        runs = {tuple(part.pods[start : start + size]) for start in range(0, len(part.pods), size)}
        nests = not part.slices or part.slices[-1]["size"] % size == 0
        if runs != set(map(tuple, sets)) or not nests or len(part.slices) == MAX_CROSSED_SLICES:
            return sets
        if rule.exclusive and len(sets) > 1 and part.slices:  # only the first entry can be
            return sets
        stated = {"size": size, _need(rule.required): rule.level.name}
        if part.slices and part.slices[-1]["size"] == size and _need(rule.required) not in part.slices[-1]:
            part.slices[-1] |= stated
        elif not any(stated.items() <= one.items() for one in part.slices):
            part.slices.append(stated)
        if rule.exclusive and len(sets) > 1:
            part.slices[0]["exclusive"] = True
        _confine([part], rule.level, rule.required)
    return odd


def _need(required: bool) -> str:
    return "required" if required else "preferred"


def _confine(parts: Iterable[RoleDraft], level: ResolvedLevel, required: bool) -> None:
    for part in parts if required else ():
        if level.label and level.label not in part.labels:
            part.labels.append(level.label)


def _state(draft: Draft, rule: DraftRule, parts: list[RoleDraft], part_of: dict[PodInfo, RoleDraft]) -> None:
    level = rule.level.name

    def covered(pods: Pods) -> list[RoleDraft]:
        own = {part_of[pod] for pod in pods}
        return [part for part in parts if part in own]

    def add(field: str, roles: Iterable[RoleDraft], **more: object) -> None:
        entry: Raw = {"roles": [one.name for one in roles], "level": level, "required": rule.required}
        entry |= (rule.more if isinstance(rule, SelectorRule) else {"weight": rule.weight}) | more
        if entry not in (stated := draft.fields.setdefault(field, [])):
            stated.append(entry)

    if isinstance(rule, SelectorRule):
        add(rule.field, covered(rule.pods), selector={rule.selector.label: "true"})
    elif isinstance(rule, Colocation):
        own, need = covered(rule.sets[0]), _need(rule.required)
        _confine(own, rule.level, rule.required)
        holders = [draft.topology] * (len(own) == len(parts)) + [own[0].topology] * (len(own) == 1)
        if rule.weight > 1 or not any(holder.setdefault(need, level) == level for holder in holders):
            add("affinity", own)
    elif len(sets := list(map(covered, rule.sets))) == 1:
        for part in sets[0]:
            if len(part.pods) > 1:
                add("antiAffinity", [part])
        if len(sets[0]) > 1:
            add("antiAffinity", sets[0])
    elif sets and all(len(own) == 1 for own in sets):
        add("antiAffinity", [own[0] for own in sets])
    else:
        for ones, others in combinations(sets, 2):
            for pair in product(ones, others):
                add("antiAffinity", pair)
