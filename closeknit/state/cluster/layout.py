"""The devices of a node: which GPUs suit a role, and what a set of them has in common."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, starmap

from closeknit.models import LOCALITY_POINTS, Gpu, Machine, Pod, Role
from closeknit.models.units import thousandths
from closeknit.state.cluster.cliques import disjoint_cliques, has_clique


def suits(gpu: Gpu, role: Role) -> bool:
    """An unknown model, memory or bandwidth meets no stated need."""
    if role.gpu_models and gpu.model not in role.gpu_models:
        return False
    if any(gpu.resources.get(name, 0) < amount for name, amount in role.gpu_resources.items()):
        return False
    fast = (gpu.nvlink_bandwidth or 0) >= (role.min_nvlink_bandwidth or 0)
    return fast and (gpu.memory or 0) >= (role.gpu_memory or 0)


def required_locality(role: Role) -> tuple[str, ...]:
    locality = role.locality
    kinds: tuple[str, ...] = ("nvlink",) if locality.nvlink == "required" or role.min_nvlink_bandwidth else ()
    if locality.numa == "required":
        kinds += ("numa",)
    return (*kinds, "pcie") if locality.pcie == "required" else kinds


def gpu_needs(role: Role) -> tuple[object, ...]:
    """Equal for roles whose pods could have the same sets of GPUs."""
    facts = role.gpu_memory, role.gpu_models, role.min_nvlink_bandwidth, *role.gpu_resources.items()
    return role.gpus, role.gpu_choice, facts, required_locality(role)


def _points(kinds: Iterable[str]) -> int:
    return sum(map(LOCALITY_POINTS.__getitem__, kinds))


def fingerprint(machine: Machine) -> object:
    """Equal for machines with equal devices. Plain tuples hash many times faster than models do."""
    devices = [
        tuple([tuple(fact.items()) if type(fact) is dict else fact for fact in vars(device).values()])
        for device in machine.all_devices
    ]
    return tuple(devices), machine.nvswitch, tuple(machine.counters.items())


class Layout:
    """One object serves all nodes with the same devices, so that each question is answered once."""

    def __init__(self, machine: Machine) -> None:
        self.gpus = {gpu.name: gpu for gpu in machine.gpus}
        self.gpu_names = frozenset(self.gpus)
        self.count = len(machine.gpus)
        self.nics = {nic.name: nic for nic in machine.nics}
        self.rails = {nic.name: nic.rail or str(position) for position, nic in enumerate(machine.nics)}
        self.devices = {device.name: device for device in machine.all_devices}
        self.counters = machine.counters
        self.models = list(dict.fromkeys(gpu.model for gpu in machine.gpus))
        """Each once, the first GPU's first."""
        self._nvswitch = machine.nvswitch
        links = [(gpu.name, gpu.numa, gpu.pcie, gpu.nvlink, gpu.nvlink_peers) for gpu in machine.gpus]
        self.wiring = repr((machine.nvswitch, links))
        """Equal for layouts whose GPUs are joined alike."""
        self._shared: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._suitable: dict[object, frozenset[str]] = {}
        self._points: dict[tuple[str, ...], int] = {}
        self._best: dict[object, int | None] = {}

    def named(self, pod: Pod) -> list[Gpu]:
        return [self.gpus[name] for name in pod.gpus if name in self.gpus]

    def suitable(self, role: Role) -> frozenset[str]:
        key = role.gpu_models, role.gpu_memory, role.min_nvlink_bandwidth, *role.gpu_resources.items()
        if key not in self._suitable:
            self._suitable[key] = frozenset(name for name, gpu in self.gpus.items() if suits(gpu, role))
        return self._suitable[key]

    def left_to_chance(self, role: Role) -> bool:
        """The node picks the role's GPUs, and could pick some that do not suit it or lie as it requires."""
        if role.gpu_choice == "exact" or not role.gpus:
            return False
        kinds = required_locality(role) if role.gpus > 1 else ()
        return len(self.suitable(role)) < self.count or not set(kinds) <= set(self.shared(tuple(self.gpus)))

    def unpaired(self, pod: Pod) -> list[str]:
        """Its NICs that are on a PCIe switch with none of the GPUs that it names, if it names any."""
        switches = {gpu.pcie for gpu in self.named(pod)} - {None}
        nics = pod.nics if pod.gpus else ()
        return [name for name in nics if name in self.nics and self.nics[name].pcie not in switches]

    def shared(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """The kinds of locality that these GPUs all have in common."""
        kinds = self._shared.get(names)
        if kinds is None:
            gpus = [self.gpus[name] for name in set(names) if name in self.gpus]
            kinds = ("nvlink",) if self._nvswitch or all(starmap(_linked, combinations(gpus, 2))) else ()
            for kind, places in ("numa", {gpu.numa for gpu in gpus}), ("pcie", {gpu.pcie for gpu in gpus}):
                if len(places) == 1 and None not in places:
                    kinds += (kind,)
            self._shared[names] = kinds
        return kinds

    def points(self, names: tuple[str, ...]) -> int:
        """What a pod with these GPUs scores."""
        if names not in self._points:
            self._points[names] = _points(self.shared(names))
        return self._points[names]

    def best_points(self, role: Role) -> int | None:
        """The most that one pod of several GPUs scores with all of them free. None if it cannot run."""
        key = gpu_needs(role)
        if key not in self._best:
            required = required_locality(role)
            gpus = [gpu for gpu in self.gpus.values() if suits(gpu, role)]
            optional = [kind for kind in LOCALITY_POINTS if kind not in required]
            subsets = (more for n in range(len(optional) + 1) for more in combinations(optional, n))
            choices = sorted((required + more for more in subsets), key=_points, reverse=True)
            reachable = (_points(kinds) for kinds in choices if self._can_share(gpus, role.gpus, kinds))
            self._best[key] = None if self.left_to_chance(role) else next(reachable, None)
        return self._best[key]

    def gpu_slots(self, role: Role) -> int:
        """How many pods of a role with GPUs these could serve at once."""
        if self.left_to_chance(role):
            return 0
        gpus = [gpu for gpu in self.gpus.values() if suits(gpu, role)]
        if role.gpus == 1:
            return _pods_sharing(gpus, role) if role.gpu_share else len(gpus)
        kinds = required_locality(role)
        models = [gpus] if role.mix_models else [[gpu for gpu in gpus if gpu.model == m] for m in self.models]
        groups = [group for alike in models for group in _grouped(alike, kinds)]
        if role.gpu_share:
            return sum(_pods_sharing(group, role) for group in groups)
        if "nvlink" in kinds and not self._nvswitch:
            return sum(disjoint_cliques(_links(group), role.gpus) for group in groups)
        return sum(len(group) // role.gpus for group in groups)

    def _can_share(self, gpus: Iterable[Gpu], count: int, kinds: Collection[str]) -> bool:
        """Do some `count` of these GPUs have all these kinds of locality in common?"""
        large = [group for group in _grouped(gpus, kinds) if len(group) >= count]
        if "nvlink" not in kinds or self._nvswitch:
            return bool(large)
        return any(has_clique(_links(group), count) for group in large)


def _pods_sharing(gpus: list[Gpu], role: Role) -> int:
    """The most pods that each get a share of as many of these GPUs as they ask for."""
    draws = [(name, thousandths(amount)) for name, amount in role.gpu_resources.items() if amount]
    shares = 1000 * role.gpus // role.milli_gpus
    room = [min([shares, *(thousandths(g.resources[name]) // each for name, each in draws)]) for g in gpus]
    pods = sum(room) // role.gpus
    while sum(min(own, pods) for own in room) < pods * role.gpus:
        pods -= 1
    return pods


def _grouped(gpus: Iterable[Gpu], kinds: Collection[str]) -> Iterable[list[Gpu]]:
    """By NUMA node and PCIe switch, as far as those are among the kinds."""
    groups = defaultdict(list)
    for gpu in gpus:
        place = tuple(getattr(gpu, kind) for kind in kinds if kind != "nvlink")
        if None not in place:
            groups[place].append(gpu)
    return groups.values()


def _linked(a: Gpu, b: Gpu) -> bool:
    same_domain = a.nvlink is not None and a.nvlink == b.nvlink
    return same_domain or a.name in b.nvlink_peers or b.name in a.nvlink_peers


def _links(gpus: Sequence[Gpu]) -> list[int]:
    return [sum(1 << bit for bit, b in enumerate(gpus) if a is not b and _linked(a, b)) for a in gpus]
