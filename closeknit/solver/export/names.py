"""Names for a model's columns and rows: of gangs and domains, unique, and valid in LP and MPS files.

The decisions are named outright. A row is named for its rule, and for the gangs and the narrowest domain of
its columns. Any other column takes after the first row that has it, so the rules need not name anything.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.cpsat.model import RoundModel

_LONGEST_WORD, _LONGEST_NAME = 28, 92
"""CBC takes 100 characters, and a repeated name gets a number."""
_UNSAFE = re.compile(r"[^A-Za-z0-9_]")

LEGEND = [
    "start.GANG: it gets new pods. anew.GANG: it gets them in place of those that it holds.",
    "pods.GANG.ROLE.DOMAIN: its new pods on a node, or on alike nodes of a leaf.",
    "stop.GANG, preempt.GANG.for.GANG, move.GANG.for.GANG: what becomes of a gang that runs.",
    "cost.STEP: one step of the objective. aux.RULE...: what a rule needs besides.",
    "Rows are RULE.GANG.DOMAIN, as far as they have one of each.",
]


class _Subject(NamedTuple):
    """What a column or row is about."""

    gangs: frozenset[int] = frozenset()
    nodes: tuple[int, ...] = ()
    """The first and the last in tree order, if it is about any."""


class _Unique:
    def __init__(self, separator: str) -> None:
        self._separator, self._taken, self._repeats = separator, set[str](), Counter[str]()

    def __call__(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._repeats[stem] += 1
            name = f"{stem}{self._separator}{self._repeats[stem] + 1}"
        self._taken.add(name)
        return name


def _words(texts: Sequence[str]) -> list[str]:
    """One for each, all different. A text that is fit to be a word keeps it."""
    unique, words, half = _Unique("_"), [""] * len(texts), _LONGEST_WORD // 2
    for at in sorted(range(len(texts)), key=lambda at: bool(_UNSAFE.search(texts[at]))):
        word = _UNSAFE.sub("_", texts[at])
        words[at] = unique(word if len(word) <= _LONGEST_WORD else f"{word[: half - 1]}_{word[-half:]}")
    return words


class Names:
    def __init__(self, builder: ProblemBuilder, model: RoundModel) -> None:
        self._builder, self._tree, self._unique = builder, builder.problem.tree, _Unique(".")
        tree, nodes = self._tree, builder.cluster.nodes
        domains = {
            (depth, domain): nodes[first].topology.get(tree.levels[depth], nodes[first].name)
            for depth in range(tree.node, 0, -1)
            for domain, first in enumerate(tree.edges[depth][:-1])
        }
        self._stated_domains = domains
        self._domains = dict(zip(domains, _words(list(domains.values())), strict=True))
        self._gangs = _words([gang.name for gang in builder.gangs])
        self.columns: dict[int, str] = {}
        """By the model's own numbers."""
        self._subjects: dict[int, _Subject] = {}
        for column, stem, subject in self._decisions(model):
            self.columns[column], self._subjects[column] = self.unique(stem), subject

    def unique(self, stem: str) -> str:
        return self._unique(stem[:_LONGEST_NAME])

    def gang(self, number: int) -> str:
        return self._gangs[number]

    def row(self, rule: str, columns: Iterable[int]) -> str:
        """It also names those of its columns that have no name yet."""
        subjects, gangs, nodes, nameless = self._subjects, set[int](), list[int](), []
        for column in columns:
            if known := subjects.get(column):
                gangs |= known.gangs
                nodes += known.nodes
            else:
                nameless.append(column)
        subject = _Subject(frozenset(gangs), (min(nodes), max(nodes)) if nodes else ())
        named = [self._gangs[gang] for gang in sorted(gangs)] if len(gangs) <= 2 else []
        stem = ".".join([rule, *named, *self._domain(subject.nodes)])
        for column in nameless:
            self.columns[column], subjects[column] = self.unique(f"aux.{stem}"), subject
        return self.unique(stem if "." in stem else f"{stem}.all")  # a bare word might be a keyword

    def respelt(self) -> Iterator[str]:
        """The words that differ from a user's names by more than underscores."""
        for gang, word in zip(self._builder.gangs, self._gangs, strict=True):
            if word != _UNSAFE.sub("_", gang.name):
                yield f"{word} is the gang {json.dumps(gang.name)}"
        for (depth, domain), word in self._domains.items():
            if word != _UNSAFE.sub("_", self._stated_domains[depth, domain]):
                level, name = self._tree.levels[depth], self._builder.cluster.domain_name(depth, domain)
                yield f"{word} is {json.dumps(name)} at the level {json.dumps(level)}"

    def _domain(self, nodes: Sequence[int]) -> list[str]:
        """The narrowest that has them all, unless that is the cluster."""
        for depth in range(self._tree.node, 0, -1) if nodes else ():
            if (domain := self._tree.path[depth][nodes[0]]) == self._tree.path[depth][nodes[-1]]:
                return [self._domains[depth, domain]]
        return []

    def _decisions(self, model: RoundModel) -> Iterator[tuple[int, str, _Subject]]:
        for gang in model.gangs:
            word, own = self._gangs[gang.number], frozenset([gang.number])
            roles = _words([role.name for role in self._builder.gangs[gang.number].roles])
            yield gang.started.index, f"{'anew' if gang.replaces else 'start'}.{word}", _Subject(own)
            for pod_set, counts in zip(gang.spec.pod_sets, gang.counts, strict=True):
                for group, count in counts.items():
                    nodes = group.nodes[0], group.nodes[-1]
                    stem = ".".join(["pods", word, roles[pod_set.role], *self._domain(nodes)])
                    yield count.index, stem, _Subject(own, nodes)
        for victim in model.victims:
            word, own = self._gangs[victim.number], frozenset([victim.number])
            yield victim.gone.index, f"stop.{word}", _Subject(own)
            for action, flags in (("preempt", victim.preempted_for), ("move", victim.moved_for)):
                for cause, flag in flags.items():
                    yield flag.index, f"{action}.{word}.for.{self._gangs[cause]}", _Subject(own)
