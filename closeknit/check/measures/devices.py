"""`slowdown`, `localityLoss`, `unpairedNics` and `laterAlternatives`: how good each pod's devices are.

Each is a sum over pods, so the pods that stay in place cancel out of the change.

- `slowdown`: Σ GPUs × (1 − throughput ÷ the gang's best), each GPU rounded to a thousandth, a half to even.
  A model that `throughput` leaves out has a throughput of 0.
- `localityLoss`: the points below each pod's best. Those for an island go only to a pod of several GPUs.
- `laterAlternatives`: the sum of the positions of the alternatives chosen, from 0.

Among equals the solver keeps islands whole, and gives a role the same rails on every node. Neither is
scored.
"""

from fractions import Fraction
from functools import lru_cache

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.models.steps import Measure, Stage
from closeknit.state.cluster.best_locality import BestLocality
from closeknit.state.gangs.pods import GangPods, RolePods


def count(context: PlanContext, totals: CostAccumulator) -> None:
    best = context.standing.hardware.best_locality
    for placed in context.gangs:
        _add(totals, best, placed.charged_to, placed.new, 1)
        if placed.before and placed.kind in ("moved", "afresh"):
            _add(totals, best, placed.charged_to, placed.before, -1)


def _add(totals: CostAccumulator, best: BestLocality, stage: Stage, pods: GangPods, sign: int) -> None:
    throughput = pods.gang.throughput
    for placed in pods.roles:
        role = placed.role
        if role.gpus > 1:
            scored = [site.layout.points(pod.gpus) for pod, site in placed.pods.values() if pod.gpus]
            if scored:
                # A held pod may be on a node that its role could not use now, so it vouches for nothing.
                most = best.points(role, max(scored) if sign > 0 else 0)
                totals.locality += sign * sum(scored)
                if most > min(scored):
                    totals.add(stage, Measure.LOCALITY_LOSS, sign * sum(most - p for p in scored if p < most))
        if throughput and role.gpus:
            totals.add(stage, Measure.SLOWDOWN, sign * _slowdown(placed, throughput))
        if role.nics:
            unpaired = sum(len(site.layout.unpaired(pod)) for pod, site in placed.pods.values())
            totals.add(stage, Measure.UNPAIRED_NICS, sign * unpaired)
        if role.device_requests:
            totals.add(stage, Measure.LATER_ALTERNATIVES, sign * _later_alternatives(placed))


def _slowdown(placed: RolePods, throughput: dict[str, float]) -> int:
    each, fastest = placed.role.milli_gpus // placed.role.gpus, max(throughput.values())
    lost = {model: _lost(each, speed, fastest) for model, speed in throughput.items()}
    gpus = (gpu for pod, site in placed.pods.values() for gpu in site.layout.named(pod))
    return sum(lost.get(gpu.model or "", each) for gpu in gpus)


@lru_cache(maxsize=4096)
def _lost(amount: int, speed: float, fastest: float) -> int:
    """In the decimals as written, because floats would tip an exact half either way."""
    return round(amount * (1 - Fraction(str(speed)) / Fraction(str(fastest))))


def _later_alternatives(placed: RolePods) -> int:
    requests = placed.role.device_requests
    positions = {name: position for request in requests for position, name in enumerate(request.options)}
    return sum(positions.get(name, 0) for pod, _ in placed.pods.values() for name in pod.devices)
