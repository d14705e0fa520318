"""Pods get devices of their own, of one model and on the same rails."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables
from closeknit.solver.problem.data import HeldPod
from closeknit.solver.problem.devices.layout import bits, nested


def give_each_gpu_once(model: RoundModel) -> None:
    """The GPUs drawn from each scope must exist, and none may serve two. `pod_devices` posts the rest."""
    for group in model.groups:
        if group.exclusive:
            model.cp.add(model.sum(chain.from_iterable(group.counts.values())) <= len(group.nodes))
            continue
        drawn: dict[int, list[Amount]] = defaultdict(list)
        for draw in group.draws:
            drawn[draw.scope].append(draw.gpus * draw.pods)

        def kept(gpus: int, stays: Sequence[tuple[HeldPod, Amount]] = group.stays) -> list[Amount]:
            return [(held.devices & gpus).bit_count() * stay for held, stay in stays if held.devices & gpus]

        if nested(drawn) and not any(held.share for held, _ in group.stays):
            for outer in drawn:
                inside = [gpus for scope in drawn if scope & outer == scope for gpus in drawn[scope]]
                model.cp.add(model.sum(inside + kept(outer)) <= outer.bit_count())
            continue
        uses = defaultdict(list)
        for scope, amounts in drawn.items():
            given = {gpu: model.flag() for gpu in bits(scope)}
            model.cp.add(model.sum(given.values()) == model.sum(amounts))
            for gpu, flag in given.items():
                uses[gpu].append(flag)
        for gpu, flags in uses.items():
            for stay in kept(gpu) or [0]:
                model.cp.add(model.sum(flags) + stay <= 1)


def keep_to_one_model(model: RoundModel) -> None:
    for gang in model.gangs:
        chosen: dict[int, dict[int, IntVar]] = defaultdict(lambda: defaultdict(model.flag))
        for number, pod_set in enumerate(gang.spec.pod_sets):
            for which, gpus in model.gpus_by_model(gang, number).items() if pod_set.one_model else ():
                model.cp.add(gpus == 0).only_enforce_if(~chosen[pod_set.role][which])
        for flags in chosen.values():
            model.cp.add_at_most_one(flags.values())


def keep_to_the_same_rails(model: RoundModel) -> None:
    used: dict[tuple[GangVariables, int, str], IntVar] = defaultdict(model.flag)
    names = {rail for layout in model.problem.layouts for rail in layout.rail.values()}
    for group in model.groups:
        for pod in group.pods:
            pod_set, details = pod.gang.spec.pod_sets[pod.pod_set], pod.request.details
            for name in sorted(names) if pod_set.one_rail or (details and details.rails) else ():
                rail = group.layout.rail
                nics = model.sum(flag for nic, flag in pod.devices.items() if rail.get(nic) == name)
                if pod_set.one_rail:
                    model.cp.add(nics >= 1).only_enforce_if(pod.taken, used[pod.gang, pod_set.role, name])
                    model.cp.add(nics == 0).only_enforce_if(~used[pod.gang, pod_set.role, name])
                elif details and details.rails and name in details.rails:
                    model.cp.add(nics >= pod.taken)


CONSTRAINTS = {"devices": give_each_gpu_once, "models": keep_to_one_model, "rails": keep_to_the_same_rails}
