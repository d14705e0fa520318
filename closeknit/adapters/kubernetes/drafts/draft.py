"""What the dialects say of a gang, in terms of its pods. `roles` then cuts the pods into roles to suit."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from closeknit.adapters.kubernetes.drafts.entry import Charge
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.nodes.network.levels import ResolvedLevel
from closeknit.adapters.kubernetes.objects.fields import Raw, marks_of
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.node_terms import Terms
from closeknit.adapters.kubernetes.objects.pods import Obstacle, PodInfo
from closeknit.adapters.kubernetes.objects.selectors import ExactSelector, PodSelector
from closeknit.adapters.kubernetes.objects.store import Key
from closeknit.adapters.kubernetes.objects.time_sharing import TimeShareTerms

Pods = Sequence[PodInfo]
LevelKey = str | ResolvedLevel
Value = TypeVar("Value", bound=Hashable)


class Colocation(NamedTuple):
    """Each of the sets stays in one domain."""

    sets: list[Pods]
    level: ResolvedLevel
    required: bool
    are_runs: bool
    weight: int = 1
    exclusive: bool = False
    """No two of the sets share one."""


class Separation(NamedTuple):
    """No two of the sets share a domain. If there is one set, no two of its pods do."""

    sets: list[Pods]
    level: ResolvedLevel
    required: bool
    weight: int = 1


class SelectorRule(NamedTuple):
    """The pods are drawn to those that the selector finds, kept from them, or spread with them."""

    pods: Pods
    selector: PodSelector
    level: ResolvedLevel
    required: bool
    field: str
    more: Raw
    """The rule's other fields, as the round spells them."""


DraftRule = Colocation | Separation | SelectorRule


def grouped(pods: Iterable[PodInfo], key: Callable[[PodInfo], Value | None]) -> dict[Value, list[PodInfo]]:
    """Pods without a value are left out."""
    groups: dict[Value, list[PodInfo]] = {}
    for pod in pods:
        if (value := key(pod)) is not None:
            groups.setdefault(value, []).append(pod)
    return groups


def runs_of(pods: Pods, size: int) -> list[Pods]:
    """By rank if the pods are one role with sound ranks, and otherwise by their order."""
    ranks = [pod.rank for pod in pods]
    if None in ranks or len(set(ranks)) < len(pods) or len({pod.role for pod in pods}) > 1:
        return [pods[start : start + size] for start in range(0, len(pods), size)]
    return list(grouped(pods, lambda pod: (pod.rank or 0) // size).values())


class Draft:
    def __init__(self, tracker: DependencyTracker, name: str, pods: list[PodInfo], done: Pods = ()) -> None:
        self.tracker, self.name = tracker, name
        self.pods = pods
        """Those that we place, in the order of their ranks."""
        self.done = done
        """Those that count toward its size and need no place from us."""
        self.deleted = Counter[str | None]()
        """By role, those that have succeeded and exist no more. They count like `done`."""
        self.marks: dict[str, str] = pods[0].labels | pods[0].annotations
        """The labels and annotations of its first pod, over those of its job and its group."""
        self.stated: dict[str, str] = {}
        """Those of its job and its group alone."""
        self.joined_by: object = None
        """The dialect that made these pods one gang."""
        self.group: Key | None = None
        self.sizes: dict[str, int] = {}
        """How many pods each role is to have."""
        self.role_minimums: dict[str, int] = {}
        self.minimum: int | None = None
        """By default all that `sizes` tells of, or that there are."""
        self.is_loose = False
        """Its pods start one by one, unless something gives it a minimum."""
        self.comes_in_turns = False
        """More pods are made only once these run. So no minimum is larger than what `sizes` tells of."""
        self.implied_groups: set[str] = set()
        """The PodGroups that its job's controller makes, from nothing but the job."""
        self.size_unknown: str | None = None
        self.stages: list[tuple[PodInfo, int]] = []
        """Of each role that runs before or after these pods, one pod and their number."""
        self.min_resources: dict[str, float] = {}
        self.charges: list[Charge] = []
        self.is_in_line = False
        self.floors: dict[PodInfo, dict[str, float]] = {}
        """The room that a pod needs in order to start, where that is more than it requests."""
        self.hold: str | None = None
        self.obstacle: Obstacle = "awaited"
        self.is_admitted = False
        self.preemption_delay = 0.0
        """Seconds that it waits before anybody is preempted for it."""
        self.checkpointed: float | None = None
        self.sources: list[Raw] = []
        """The objects that describe it."""
        self.time_limit: int | None = None
        self.priority_class: str | None = None
        self.shipped_classes: dict[str, int] = {}
        """The PriorityClasses that its scheduler installs, for files that lack them."""
        self.fields: Raw = {}
        """Of the gang, as the round spells them."""
        self.topology: Raw = {}
        self.terms: TimeShareTerms | None = None
        self.role_fields: dict[PodInfo, Raw] = {}
        self.node_terms: dict[PodInfo, list[Terms]] = {}
        """A node must meet one term of each list."""
        self.preferred_nodes: dict[PodInfo, list[Raw]] = {}
        self.tolerations: dict[PodInfo, list[Raw]] = {}
        self.exclusive: dict[tuple[PodInfo, str], tuple[str, PodSelector]] = {}
        """By pod and topology key, the label that names the pod's set, and whom the set keeps out."""
        self.implied_selectors: dict[PodInfo, str] = {}
        """The key of a pod's node selector that a rule stands for."""
        self.rules: list[DraftRule] = []

    def wait(self, cause: str, obstacle: Obstacle = "unsupported") -> None:
        if not self.hold:
            self.hold, self.obstacle = cause, obstacle

    @property
    def is_new(self) -> bool:
        """No API server has seen its pods, and no plan has placed them."""
        return not any(pod.node or "uid" in pod.raw["metadata"] for pod in self.pods)

    def warn(self, cause: str) -> None:
        self.tracker.warn(f"{self.name}: {cause}")

    def source(self, kind: Kind, name: str) -> Raw | None:
        """An object that describes the gang. Its labels and annotations count as the gang's."""
        if raw := self.tracker.get(kind, name):
            own = marks_of(raw)
            self.sources.append(raw)
            self.marks, self.stated = own | self.marks, own | self.stated
        return raw

    def pod_group(self, kind: Kind, name: str) -> Raw | None:
        """As `source`, for the object that declares the gang."""
        if raw := self.source(kind, name):
            self.group = self.group or Key(kind, self.tracker.namespace, name)
        elif self.tracker.source.is_reconciled or name not in self.implied_groups:
            self.wait(self.lacks(kind, name), "unseen")
        return raw

    def lacks(self, kind: Kind, name: str) -> str:
        """Why it waits for an object, and what to do."""
        advice = f"Add {kind.plural}.{kind.group}, or use `closeknit snapshot`"
        return self.tracker.source.lacks(f"its {kind.name} {name} ({kind.group})", advice)

    def expect(self, role: str, pods: int) -> None:
        self.sizes[role] = self.sizes.get(role, 0) + pods

    def merge_roles(self, roles: list[str]) -> None:
        """Pods that ask for different things still come out as different roles."""
        merged = "+".join(roles)
        for pod in (*self.pods, *self.done):
            pod.role = merged if pod.role in roles else pod.role
        if any(role in self.role_minimums for role in roles):
            sizes = {} if self.minimum else self.sizes
            self.role_minimums[merged] = sum(self.role_minimums.pop(one, sizes.get(one, 0)) for one in roles)
        if any(role in self.sizes for role in roles):
            self.sizes[merged] = sum(self.sizes.pop(role, 0) for role in roles)

    def by_role(self) -> dict[str, list[PodInfo]]:
        return grouped(self.pods, lambda pod: pod.role)

    def marked(self, key: str) -> dict[str, list[PodInfo]]:
        return grouped(self.pods, lambda pod: pod.mark(key))

    def mark_of(self, pod: PodInfo, key: str) -> str | None:
        """The pod's own, or else one that its job or group gives all pods."""
        return pod.mark(key) or (None if self.pods[0].mark(key) else self.marks.get(key))

    def confine(self, pods: Iterable[PodInfo], *lists: Terms) -> None:
        """The nodes of these pods must meet one term of each list."""
        for pod in pods:
            self.node_terms.setdefault(pod, []).extend(lists)

    def ask_of(self, pod: PodInfo, **fields: object) -> None:
        own = self.role_fields.setdefault(pod, {})
        for name, value in fields.items():
            own[name] = own.get(name, {}) | value if isinstance(value, dict) else value

    def level(self, key: LevelKey, required: bool, asker: str) -> ResolvedLevel | None:
        """One that cannot be had keeps the gang waiting if it is required."""
        level = key if isinstance(key, ResolvedLevel) else self.tracker.level(str(key))
        if level.fault and required:
            self.wait(f"{asker} cannot be honoured: {level.fault}")
        elif level.fault:
            self.warn(f"{asker} is not heeded: {level.fault}")
        return level if level.name else None

    def together(self, pods: Pods, key: LevelKey | None, required: bool, asker: str, weight: int = 1) -> None:
        if key and pods and (level := self.level(key, required, asker)):
            self.rules.append(Colocation([pods], level, required, False, weight))

    def each_together(self, sets: Iterable[Pods], key: LevelKey | None, required: bool, asker: str) -> None:
        if key and (level := self.level(key, required, asker)):
            self.rules.append(Colocation(list(sets), level, required, True))

    def apart(self, sets: Iterable[Pods], key: LevelKey, required: bool, asker: str, weight: int = 1) -> None:
        if level := self.level(key, required, asker):
            self.rules.append(Separation(list(sets), level, required, weight))

    def relate(
        self,
        field: str,
        pods: Pods,
        selector: PodSelector,
        key: LevelKey,
        required: bool,
        asker: str,
        **more: object,
    ) -> None:
        """The field is `affinity`, `antiAffinity` or `spread`."""
        if level := self.level(key, required, asker):
            self.tracker.needs[selector] = None
            if required:
                self.tracker.needs[ExactSelector(selector)] = None
            self.rules.append(SelectorRule(pods, selector, level, required, field, more))
