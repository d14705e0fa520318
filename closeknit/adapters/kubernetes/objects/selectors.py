"""Label selectors. A round's selectors are plain labels, so each of these becomes one label of the roles."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from closeknit.adapters.kubernetes.objects.fields import Raw, entries, listed, texts
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.models.document import as_text
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NAME

Test = tuple[str, str, tuple[str, ...]]
"""A key, an operator and its values."""

_SPELLINGS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


def shortened(name: str, limit: int = MAX_NAME) -> str:
    """A valid name of the round, which stays distinct."""
    if len(name) <= limit and name.isprintable():
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10]
    return f"{''.join(filter(str.isprintable, name))[: limit - 11]}~{digest}"


def tests_of(selector: Raw) -> tuple[Test, ...]:
    tests: list[Test] = [(key, "In", (value,)) for key, value in texts(selector, "matchLabels").items()]
    for one in entries(selector, "matchExpressions"):
        if one.get("operator") not in _SPELLINGS:
            raise ValueError(f"a label selector has no operator {quoted(one.get('operator'))}")
        values = sorted(str(as_text(value)) for value in listed(one, "values"))
        tests.append((str(one["key"]), one["operator"], tuple(values)))
    return tuple(sorted(tests))


def passes(tests: Iterable[Test], labels: Mapping[str, str]) -> bool:
    for key, operator, values in tests:
        found = labels.get(key) in values if operator in ("In", "NotIn") else key in labels
        if found != (operator in ("In", "Exists")):
            return False
    return True


@dataclass(frozen=True)
class PodSelector:
    namespaces: tuple[str, ...] | None
    """None is all."""
    tests: tuple[Test, ...]
    but: tuple[str, ...] = ()
    """Namespaces that are left out of all."""
    staying: bool = False
    """It leaves out terminating pods."""
    certain: bool = False
    """It leaves out pods that stand on a node only because another scheduler has nominated it."""

    @cached_property
    def label(self) -> str:
        tests = ",".join(_SPELLINGS[op].format(key, ",".join(values)) for key, op, values in self.tests)
        where = " but ".join(["*", *self.but]) if self.namespaces is None else ",".join(self.namespaces)
        return shortened(f"{'staying ' * self.staying}{'certain ' * self.certain}pods of {where}: {tests}")

    def selects(self, pod: PodInfo) -> bool:
        if (self.staying and pod.terminating) or (self.certain and pod.node and not pod.spec.get("nodeName")):
            return False
        return self._covers(pod.namespace) and passes(self.tests, pod.labels)

    def _covers(self, namespace: str) -> bool:
        return namespace not in self.but if self.namespaces is None else namespace in self.namespaces

    def __and__(self, other: "PodSelector") -> "PodSelector":
        tests = tuple(sorted({*self.tests, *other.tests}))
        if self.namespaces is None and other.namespaces is None:
            return PodSelector(None, tests, tuple(sorted({*self.but, *other.but})))
        named = self.namespaces or other.namespaces or ()
        return PodSelector(tuple(one for one in named if self._covers(one) and other._covers(one)), tests)


@dataclass(frozen=True)
class ExactSelector:
    """A hard rule goes by this selector, so in every gang it must select whole roles."""

    selector: PodSelector


@dataclass(frozen=True)
class Barrier:
    """The pods that it selects keep off these nodes, whose domain the round's levels cannot name."""

    selector: PodSelector
    nodes: frozenset[str]


class Selectors:
    """Many selectors, of which a pod is tried only against those that one of its labels could meet."""

    def __init__(self, selectors: Iterable[PodSelector] = ()) -> None:
        self.all = frozenset(selectors)
        self._keyed: dict[tuple[str, str], list[PodSelector]] = defaultdict(list)
        self._others: list[PodSelector] = []
        for selector in self.all:
            key, _, values = next((test for test in selector.tests if test[1] == "In"), ("", "", ()))
            for value in values:
                self._keyed[key, value].append(selector)
            if not values:
                self._others.append(selector)

    def selecting(self, pod: PodInfo) -> frozenset[PodSelector]:
        keyed = (one for pair in pod.labels.items() for one in self._keyed.get(pair, ()))
        return frozenset([one for one in (*self._others, *keyed) if one.selects(pod)])

    def sides(self, pods: Iterable[PodInfo]) -> tuple[int, ...]:
        """A number for each pod, equal for those that no selector tells apart. Empty if all are equal."""
        numbers: dict[frozenset[PodSelector], int] = {}
        found = [numbers.setdefault(self.selecting(pod), len(numbers)) for pod in pods] if self.all else []
        return tuple(found) if len(numbers) > 1 else ()
