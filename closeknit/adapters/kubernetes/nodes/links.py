"""The links inside nodes that no driver publishes, from ConfigMaps that hold `nvidia-smi topo -m`."""

from closeknit.adapters.core.source import SourceLocation
from closeknit.adapters.fabric.attach import attach
from closeknit.adapters.fabric.nvidia_smi import MachinePart
from closeknit.adapters.kubernetes.nodes.network import configmap
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.edits import Hardware, reusing
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.models import InputError, Machine, Node, Round


class MachineLinks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._given: tuple[Node, ...] | None = None
        self._linked: Hardware = {}, ()
        self.warnings: list[str] = []

    def over(self, machines: dict[str, Machine], nodes: tuple[Node, ...]) -> Hardware:
        """A new ConfigMap makes `nodes` anew."""
        if nodes is not self._given:
            old, self._given, self._linked, self.warnings = self._linked[1], nodes, (machines, nodes), []
            if parts := self._parts():
                round = attach(Round().replace(machines=machines, nodes=nodes), parts, True, self._warn)
                self._linked = round.machines, reusing(old, round.nodes)
        return self._linked

    def _warn(self, location: SourceLocation, cause: str) -> None:
        self.warnings.append(f"{location}: {cause}")

    def _parts(self) -> list[MachinePart]:
        parts: dict[str, MachinePart] = {}
        for _, raw in sorted(self._store.all(kinds.CONFIG_MAP).items()):
            try:
                for part in configmap.machines_in(raw):
                    if parts.setdefault(part.name, part) is not part:
                        cause = f"there is already a machine {part.name}, and the first counts"
                        self._warn(part.locate(()), cause)
            except InputError as error:
                self.warnings.append(f"{error} The machines of this ConfigMap are left out.")
        return list(parts.values())
