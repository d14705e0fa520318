"""The links inside nodes that no driver publishes, from ConfigMaps that hold `nvidia-smi topo -m`."""

from closeknit.adapters.core.source import SourceLocation
from closeknit.adapters.fabric.attach import attach
from closeknit.adapters.fabric.nvidia_smi import MachinePart
from closeknit.adapters.kubernetes.nodes.network import configmap
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.models import InputError, Machine, Node, Round

Hardware = tuple[dict[str, Machine], tuple[Node, ...]]


class MachineLinks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._given: tuple[Node, ...] | None = None
        self._linked: Hardware = {}, ()
        self.warnings: list[str] = []

    def over(self, machines: dict[str, Machine], nodes: tuple[Node, ...]) -> Hardware:
        """A node that has not changed is the same object as before. A new ConfigMap makes `nodes` anew."""
        if nodes is not self._given:
            old = {node.name: node for node in self._linked[1]}
            self._given, self._linked, self.warnings = nodes, (machines, nodes), []
            if parts := self._parts():
                round = Round().model_copy(update={"machines": machines, "nodes": nodes})
                round = attach(round, parts, is_cluster=True, warn=self._warn)
                kept = (old[node.name] if old.get(node.name) == node else node for node in round.nodes)
                self._linked = round.machines, tuple(kept)
        return self._linked

    def _warn(self, spot: SourceLocation, cause: str) -> None:
        self.warnings.append(f"{spot}: {cause}")

    def _parts(self) -> list[MachinePart]:
        parts: dict[str, MachinePart] = {}
        for _, raw in sorted(self._store.all(kinds.CONFIG_MAP).items()):
            try:
                for part in configmap.machines_in(raw):
                    if parts.setdefault(part.name, part) is not part:
                        self._warn(
                            part.locate(()), f"there is already a machine {part.name}, and the first counts"
                        )
            except InputError as error:
                self.warnings.append(f"{error} The machines of this ConfigMap are left out.")
        return list(parts.values())
