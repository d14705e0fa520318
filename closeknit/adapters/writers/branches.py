"""A round's domains as a tree, and names for them that other systems accept.

A domain keeps its name as far as the other system allows, without a count such as `+3`. Where two would share
a name, the level, the path or a hash is added.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from closeknit.models import Node


@dataclass(eq=False)
class Branch:
    level: str
    path: tuple[str, ...]
    height: int
    """1 at the narrowest level."""
    is_lone: bool
    """It holds one node, which lacks this level, and bears that node's name."""
    nodes: list[str] = field(default_factory=list)
    children: list["Branch"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path[-1]


def tree_of(nodes: Iterable[Node], levels: Sequence[str]) -> list[Branch]:
    """The domains of the widest level, in the order of their first nodes."""
    tops: list[Branch] = []
    found: dict[tuple[int, bool, str], Branch] = {}
    for node in nodes:
        siblings, is_lone = tops, False
        path: tuple[str, ...] = ()
        for depth, level in enumerate(levels):
            is_lone = is_lone or level not in node.topology
            path += (node.name if is_lone else node.topology[level],)
            key = (id(siblings), is_lone, path[-1])
            if key not in found:
                found[key] = Branch(level, path, len(levels) - depth, is_lone)
                siblings.append(found[key])
            found[key].nodes.append(node.name)
            siblings = found[key].children
    return tops


def tiers(tops: list[Branch]) -> list[list[Branch]]:
    """The domains of each level, the narrowest first."""
    return [*tiers([child for top in tops for child in top.children]), tops] if tops else []


def distinct_names(
    groups: Iterable[list[Branch]], legal: Callable[[str], str], longest: int
) -> dict[Branch, str]:
    """Its own name where that is enough. An earlier group has the first choice."""
    named: dict[Branch, str] = {}
    taken = {""}
    for group in groups:
        left = {branch: _spellings(branch, legal, longest) for branch in group}
        while left:
            wishes = {branch: next(spellings) for branch, spellings in left.items()}
            rivals = Counter(wishes.values())
            for branch, name in wishes.items():
                if rivals[name] == 1 and name not in taken and len(name) <= longest:
                    named[branch] = name
                    taken.add(name)
                    del left[branch]
    return named


def _spellings(branch: Branch, legal: Callable[[str], str], longest: int) -> Iterator[str]:
    # Without the count in `spine1+3`, a name outlasts the loss of a switch.
    *above, own = (re.sub(r"\+[0-9]+$", "", name) for name in branch.path)
    yield legal(own)
    yield legal(f"{branch.level.rpartition('/')[2]}-{own}")
    yield legal("-".join([*above, own]))
    mark = repr((branch.path, branch.is_lone))
    while True:
        mark = hashlib.sha256(mark.encode()).hexdigest()[:8]
        yield legal(f"{legal(own)[: longest - 9]}-{mark}")
