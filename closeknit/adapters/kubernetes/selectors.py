"""Label selectors. A round's selectors are plain labels, so each of these becomes one label of the gangs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from closeknit.adapters.kubernetes.fields import Raw, entries, listed, texts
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

    @cached_property
    def label(self) -> str:
        tests = ",".join(_SPELLINGS[op].format(key, ",".join(values)) for key, op, values in self.tests)
        return shortened(f"pods of {'*' if self.namespaces is None else ','.join(self.namespaces)}: {tests}")

    def selects(self, namespace: str, labels: Mapping[str, str]) -> bool:
        return (self.namespaces is None or namespace in self.namespaces) and passes(self.tests, labels)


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

    def selecting(self, namespace: str, labels: Mapping[str, str]) -> list[PodSelector]:
        keyed = (one for pair in labels.items() for one in self._keyed.get(pair, ()))
        return [one for one in (*self._others, *keyed) if one.selects(namespace, labels)]
