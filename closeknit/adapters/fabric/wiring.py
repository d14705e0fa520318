"""A network as its cables, whichever format told of them."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Wiring:
    hosts: dict[str, tuple[str, ...]]
    """Each host's switches: at least one."""
    links: dict[tuple[str, str], float | None]
    """Pairs of switches that are cabled, each once, with the latency in seconds where it is known."""
    edge: frozenset[str] = frozenset()
    """Switches that hold adapters with no usable name. They are leaves all the same."""
    latencies: dict[str, float] = field(default_factory=dict)
    """Seconds for the hop up from a level, or from `node`."""
    is_whole: bool = True
    """Every link is listed, so that switches with no path between them cannot reach each other."""

    @property
    def switches(self) -> set[str]:
        return set(self.edge).union(*self.hosts.values(), *self.links)


def pair(one: str, other: str) -> tuple[str, str]:
    return (one, other) if one < other else (other, one)
