"""What is valid in a round and likely a slip: a size without a unit, and a short name for a GPU model.

`memory: 64` is 64 bytes to Kubernetes, but a person who writes it in a round may mean 64Gi.
"""

from collections.abc import Iterator, Sequence

from closeknit.adapters.core.gpu_models import models_called
from closeknit.adapters.core.source import Part, warn
from closeknit.models import Gang, Machine, Node, Round
from closeknit.models.errors import quoted
from closeknit.models.units import LEAST_SIZE

Size = tuple[str, float | None]
_MOST_NAMES = 20


def hold_gangs_without_units(round: Round, parts: Sequence[Part]) -> Round:
    """Bare numbers compare well with each other, but beside a size with a unit they would always fit.

    The gang waits and the round still opens, because a snapshot may hold a pod with such a request.
    """
    asked = {(field, _is_bare(size)) for gang in round.gangs for field, size in _asked(gang) if size}
    if not asked:
        return round
    machines: list[Machine | Node] = [*round.machines.values(), *round.nodes]
    offered = {(field, _is_bare(size)) for one in machines for field, size in _offered(one) if size}
    for field in sorted(field for field, bare in offered if bare and (field, False) in asked):
        warn(f"a machine's {field} has no unit, so it is bytes, and too little for the gangs that ask for it")
    mixed = {field for field, bare in asked if bare and (field, False) in offered}
    if not mixed:
        return round
    written = set(_written_gangs(parts))
    gangs = tuple(_held(gang, mixed) if gang.name in written else gang for gang in round.gangs)
    for gang in [new for new, old in zip(gangs, round.gangs, strict=True) if new is not old][:1]:
        warn(f"gang {gang.name}: {gang.hold}")
    return round.replace(gangs=gangs)


def _is_bare(size: float) -> bool:
    return size < LEAST_SIZE


def _asked(gang: Gang) -> Iterator[Size]:
    for role in gang.roles:
        yield "memory", role.resources.get("memory")
        yield "GPU memory", role.gpu_memory
        yield "NVLink bandwidth", role.min_nvlink_bandwidth


def _offered(machine: Machine | Node) -> Iterator[Size]:
    yield "memory", (machine.resources or {}).get("memory")
    for gpu in machine.gpus or ():
        yield "GPU memory", gpu.memory
        yield "NVLink bandwidth", gpu.nvlink_bandwidth


def _written_gangs(parts: Sequence[Part]) -> Iterator[str]:
    """As against those that were made of Kubernetes objects."""
    for part in parts:
        gangs = part.value.get("gangs") if isinstance(part.value, dict) else None
        yield from (str(gang["name"]) for gang in gangs or () if isinstance(gang, dict) and "name" in gang)


def _held(gang: Gang, mixed: set[str]) -> Gang:
    for field, size in () if gang.hold else _asked(gang):
        if size and field in mixed and _is_bare(size):
            cause = f"its {field} of {size:g} may be bytes, or lack its unit. Give it a unit, as in 80Gi."
            return gang.replace(hold=cause)
    return gang


def warn_of_short_names(round: Round) -> None:
    """A round names models exactly, so a limit or a speed under a short name would count for nothing."""
    named = dict(_named(round))
    if not named:
        return
    fitted = [*(machine.gpus for machine in round.machines.values()), *(node.gpus for node in round.nodes)]
    models = {gpu.model for gpus in fitted for gpu in gpus or () if gpu.model}
    for name in [name for name in named if name not in models][:_MOST_NAMES]:
        if (meant := models_called(name, models)) != [name]:
            hint = f"Did you mean {' or '.join(map(quoted, meant[:4]))}?"
            warn(f"{named[name]}: no GPU has the model {quoted(name)}. {hint}")


def _named(round: Round) -> Iterator[tuple[str, str]]:
    for gang in round.gangs:
        for name in gang.throughput:
            yield name, f"the throughput of gang {gang.name}"
    for queue in round.queues:
        for field, amount in (("quota", queue.quota), ("limit", queue.limit)):
            for name in amount if isinstance(amount, dict) else ():
                yield name, f"the {field} of queue {queue.name}"
