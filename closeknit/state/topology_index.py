"""The nodes and domains of a cluster, by the names that people give them."""

from collections import defaultdict
from functools import cached_property

from closeknit.models import NODE, InputError, Round, hostlist
from closeknit.models.errors import quoted, unknown
from closeknit.models.words import some
from closeknit.state.cluster.tree import Cluster, Domain
from closeknit.state.free_gpus import free_gpus


class TopologyIndex:
    """It depends on no gang, and holds for the same nodes whichever of them are unschedulable."""

    def __init__(self, round: Round) -> None:
        self.cluster = Cluster(round)
        self.sites, self.levels, self.side_levels = self.cluster.sites, round.levels, round.side_levels
        self.narrowest = self.levels[-1] if self.levels else NODE
        self.gpus = {name: site.layout.count for name, site in self.sites.items()}

    def domain_of(self, node: str, level: str) -> int:
        return self.sites[node].places[self.cluster.depth[level]]

    def domains(self, level: str) -> list[Domain]:
        return self.cluster.domains_at(level)

    def is_domain(self, text: str) -> bool:
        return text in self._spellings

    def domain(self, text: str) -> Domain:
        """By its path or the end of it, with `level=` in front where that is needed."""
        found = self._spellings.get(text)
        if not found:
            raise InputError(unknown("domain", text, self._usual_names), code="unknownName")
        found = [domain for domain in found if domain.name == text] or found
        if len({domain.nodes for domain in found}) > 1:
            choices = some([f"{domain.level}={domain.name}" for domain in found])
            raise InputError(f"{quoted(text)} names several domains. Choose among {choices}.")
        return found[0]

    def spelling(self, domain: Domain) -> str:
        """Its path, with its level only where another domain has the same."""
        alike = [one for one in self._spellings[domain.name] if one.name == domain.name]
        return domain.name if len(alike) == 1 else f"{domain.level}={domain.name}"

    def serving(self, round: Round) -> dict[str, int]:
        """The GPUs of each node that has any and is in service."""
        return free_gpus(round, self.cluster, ())

    def nodes(self, text: str) -> list[str]:
        """A range of nodes and domains, written out as nodes."""
        try:
            names = [text] if text in self._spellings else hostlist.expand(text.strip())
        except ValueError as error:
            raise InputError(str(error)) from None
        nodes: dict[str, None] = {}
        for name in names:
            if name in self.gpus:
                nodes[name] = None
            elif name in self._spellings:
                nodes |= dict.fromkeys(self.domain(name).nodes)
            elif self._usual_names:
                known = [*self._usual_names, *self.gpus]
                raise InputError(
                    unknown("node or domain", name, known, "nodes and domains"), code="unknownName"
                )
            else:
                raise InputError(unknown("node", name, self.gpus), code="unknownName")
        return list(nodes)

    @cached_property
    def _spellings(self) -> dict[str, list[Domain]]:
        spellings = defaultdict(list)
        for level in (*self.levels, *self.side_levels):
            for domain in self.domains(level):
                steps = domain.name.split("/") if domain.is_named else []
                for ending in ("/".join(steps[start:]) for start in range(len(steps))):
                    spellings[ending].append(domain)
                    spellings[f"{level}={ending}"].append(domain)
        return dict(spellings)

    @cached_property
    def _usual_names(self) -> list[str]:
        return [name for name, found in self._spellings.items() if not name.startswith(f"{found[0].level}=")]
