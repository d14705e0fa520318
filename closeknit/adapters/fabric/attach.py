"""Which nodes a machine from `nvidia-smi topo -m` describes, and what it adds to them.

A machine adds links to the GPUs that a node has, matched in the order of their PCI addresses or else their
names. Their number, model and memory stay, and so does a kind of link that the node already states. A node
with another number of GPUs is passed over, with a warning. If no file states any hardware, it is the default
machine, without which a host that only a fabric lists takes no pods.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from closeknit.adapters.core.source import Part, SourceLocation
from closeknit.adapters.fabric import names
from closeknit.adapters.fabric.nvidia_smi import MachinePart
from closeknit.models import Gpu, Machine, Node, Round
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NAME

LABEL = "closeknit.io/machine"


def definitions(parts: Sequence[MachinePart], others: Sequence[Round]) -> list[Part]:
    """Lets the other files name these machines, which stand in for hardware and nodes that none states."""
    defined = []
    for part in parts:
        fields: dict[str, Any] = {}
        if not any(other.machines[part.name].gpus for other in others if part.name in other.machines):
            fields["machines"] = {part.name: part.machine}
        if not any(other.nodes for other in others):
            fields["nodes"] = [{"name": part.name, "machine": part.name}]
        elif len(parts) == 1 and not part.selector and not any(map(_states_hardware, others)):
            fields["defaultMachine"] = part.name
        defined.append(Part(fields, part.locate))
    return defined


def _states_hardware(round: Round) -> bool:
    own = (node.machine or node.gpus or node.resources or LABEL in node.labels for node in round.nodes)
    return bool(round.machines or round.default_machine) or any(own)


def attach(
    round: Round,
    parts: Sequence[MachinePart],
    is_cluster: bool,
    warn: Callable[[SourceLocation, str], None] = SourceLocation.warn,
) -> Round:
    """A cluster knows how many GPUs its nodes have, so none of them is given more."""
    found = {node.name: round.machine_of(node) or Machine() for node in round.nodes}
    has_gpus = is_cluster or any(machine.gpus for machine in found.values())
    chosen = _named(round.nodes, parts)
    taken = {node.machine or round.default_machine for node in round.nodes}
    taken |= {part.name for part in chosen.values()}
    spare = [part for part in parts if part.name not in taken and not part.selector]
    for node in round.nodes:
        machine = found[node.name]
        fitting = [part for part in spare if len(part.machine.gpus) == len(machine.gpus)]
        fitting = spare if not has_gpus and machine.resources else fitting
        if len(fitting) == 1:
            chosen.setdefault(node.name, fitting[0])
        for part in (part for part in parts if part.name == (node.machine or round.default_machine)):
            chosen.setdefault(node.name, part)

    machines, nodes = dict(round.machines), []
    unlike: dict[str, list[str]] = {part.name: [] for part in parts}
    made: dict[tuple[str | None, str], str] = {}
    for node in round.nodes:
        machine, base = found[node.name], node.machine or round.default_machine
        if (own := chosen.get(node.name)) is None or machine.gpus == own.machine.gpus:
            pass
        elif len(machine.gpus) != len(own.machine.gpus) and (machine.gpus or is_cluster):
            unlike[own.name].append(node.name)
        elif node.gpus is not None or node.nics is not None or node.devices is not None:
            node = node.model_copy(update=_linked(machine, own.machine))
        else:
            if (base, own.name) not in made:
                plain = round.machines[base] if base else Machine()
                name = own.name if base in (None, own.name) else f"{base}+{own.name}"[-MAX_NAME:]
                made[base, own.name] = name
                machines[name] = plain.model_copy(update=_linked(plain, own.machine))
            node = node.replace(machine=made[base, own.name])
        nodes.append(node)
    for part, doubt in _doubts(parts, {part.name for part in chosen.values()}, unlike) if nodes else ():
        warn(part.locate(()), doubt)
    return round.model_copy(update={"machines": machines, "nodes": tuple(nodes)})


def _named(nodes: Sequence[Node], parts: Sequence[MachinePart]) -> dict[str, MachinePart]:
    """By our label, else by the node's name, else by the file's selector, else by any label's value."""
    by_name = {part.name: part for part in parts}
    hosts = names.match((part.name for part in parts if not part.selector), (node.name for node in nodes))
    chosen = {node: by_name[name] for name, node in hosts.items()}
    for node in nodes:
        if node.labels.get(LABEL) in by_name:
            chosen[node.name] = by_name[node.labels[LABEL]]
        selecting = [part for part in parts if part.selector and part.selector.items() <= node.labels.items()]
        selecting += [part for part in parts if not part.selector and part.name in node.labels.values()]
        if selecting:
            chosen.setdefault(node.name, selecting[0])
    return chosen


def _in_bus_order(gpus: Sequence[Gpu]) -> list[Gpu]:
    """nvidia-smi numbers the GPUs by their PCI addresses."""

    def address(gpu: Gpu) -> str:
        stated = (value for key, value in gpu.attributes.items() if key.lower().endswith("busid"))
        return next(stated, "").lower()

    return sorted(gpus, key=lambda gpu: (address(gpu), names.natural(gpu.name)))


def _linked(machine: Machine, seen: Machine) -> dict[str, Any]:
    """The machine's devices with the links that were seen. A kind of fact that it has already stands."""
    own = _in_bus_order(machine.gpus) or list(seen.gpus)
    name_of = {theirs.name: ours.name for theirs, ours in zip(seen.gpus, own, strict=True)}
    has_nvlink = machine.nvswitch or any(gpu.nvlink or gpu.nvlink_peers for gpu in machine.gpus)
    places = [fact for fact in ("numa", "pcie") if not any(getattr(gpu, fact) for gpu in machine.gpus)]
    linked = {}
    for ours, theirs in zip(own, seen.gpus, strict=True):
        facts = {fact: getattr(theirs, fact) for fact in places}
        if not has_nvlink:
            facts |= {"nvlink": theirs.nvlink, "nvlink_peers": tuple(map(name_of.get, theirs.nvlink_peers))}
        linked[ours.name] = ours.model_copy(update=facts)
    seen_nics = {nic.name: nic for nic in seen.nics}
    nics = []
    for nic in machine.nics:
        like = seen_nics.get(nic.name, nic)
        nics.append(nic.replace(**{fact: getattr(nic, fact) or getattr(like, fact) for fact in places}))
    if not nics and len(places) == 2 and seen_nics.keys().isdisjoint(one.name for one in machine.all_devices):
        nics = list(seen.nics)
    return {"gpus": tuple(linked[gpu.name] for gpu in machine.gpus or own), "nics": tuple(nics)}


def _doubts(
    parts: Sequence[MachinePart], used: set[str], unlike: dict[str, list[str]]
) -> Iterator[tuple[MachinePart, str]]:
    for part in parts:
        count = len(part.machine.gpus)
        if unlike[part.name]:
            those = names.some(unlike[part.name], "the nodes")
            yield part, f"shows {count} GPUs, so it is not used for {those}, with another number"
        elif part.name not in used:
            label = quoted(f"{LABEL}={part.name}")
            other = 'begin the file with "# nodeSelector: key=value"'
            yield part, f"describes no node. Label the nodes of {count} GPUs {label}, or {other}."
