"""The things that a CP-SAT model has variables for."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ortools.sat.python.cp_model import IntVar, LinearExpr

from closeknit.models.steps import EVICTED, Stage
from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.problem.data import GangData, HeldPod
from closeknit.solver.problem.devices.free_devices import FreeDevices
from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceLayout
from closeknit.solver.problem.specs import GangSpec, PodSet, PodType


class Draw(NamedTuple):
    """So many pods take their GPUs from one scope of a group, and score its points."""

    scope: int
    gpus: int
    points: int
    pods: Amount
    owner: Hashable
    """Their request and their account."""


@dataclass(eq=False)
class PodVariables:
    """One pod that a group might take, with a flag for each device. Only where counts would not do."""

    gang: "GangVariables"
    pod_set: int
    node: int
    request: DeviceDemand
    taken: IntVar
    devices: dict[int, IntVar]
    points: Amount = 0
    unpaired: Amount = 0
    later: Amount = 0


@dataclass(eq=False)
class NodeGroup:
    """One node, or if `exclusive` alike nodes of one leaf that have room for one pod each.

    Its room is what there would be if every victim of the model were gone.
    """

    nodes: list[int]
    exclusive: bool
    by_pod: bool
    """Its pods have variables of their own."""
    free_devices: FreeDevices
    spare: list[int]
    slots: dict[PodType, int]
    """For the whole group."""
    counts: dict[PodType, list[IntVar]] = field(default_factory=lambda: defaultdict(list))
    draws: list[Draw] = field(default_factory=list)
    pods: list[PodVariables] = field(default_factory=list)
    victims: list["VictimVariables"] = field(default_factory=list)
    stays: list[tuple[HeldPod, Amount]] = field(default_factory=list)
    """The victims' pods here, each with 1 if it stays."""

    @property
    def layout(self) -> DeviceLayout:
        return self.free_devices.layout


@dataclass(eq=False)
class GangVariables:
    """New pods for a gang: beside those that it holds, or if `replaces` in their place."""

    number: int
    data: GangData
    spec: GangSpec
    replaces: bool
    started: IntVar
    counts: list[dict[NodeGroup, IntVar]]
    sizes: list[LinearExpr]
    """Both for each pod set."""
    milli: LinearExpr
    flavors: list[dict[str, IntVar]] = field(default_factory=list)
    """For each choice of its spec, which flavor it gets."""
    draws: list[Draw] = field(default_factory=list)
    pods: list[PodVariables] = field(default_factory=list)

    @property
    def sized(self) -> Iterable[tuple[PodSet, LinearExpr]]:
        return zip(self.spec.pod_sets, self.sizes, strict=True)

    @property
    def account(self) -> Stage:
        """Where the costs of its pods fall."""
        return EVICTED if self.replaces and self.data.state == "running" else self.data.stage


@dataclass(eq=False)
class VictimVariables:
    """A gang whose held pods may be stopped."""

    number: int
    data: GangData
    preempted_for: dict[int, IntVar]
    moved_for: dict[int, IntVar]
    gone: IntVar
    """All its pods stop."""
    stopped: list[IntVar]
    """For each held pod."""
    leaves: dict[int, IntVar]
    """For each of its nodes."""
    stages: dict[Stage, IntVar]
    """Whether it is evicted for a gang of each stage."""
    lost: LinearExpr

    @property
    def pods(self) -> Iterable[tuple[HeldPod, IntVar]]:
        """Each held pod, and whether it is stopped."""
        return zip(self.data.held, self.stopped, strict=True)
