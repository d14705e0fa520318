"""How fast a gang trains on each type: as it reports, as it states, or as is assumed until then."""

from collections.abc import Collection, Mapping
from statistics import fmean, median

from closeknit.binder.timeshare.gpus import by_type
from closeknit.binder.timeshare.state import Tenant
from closeknit.models.errors import quoted
from closeknit.models.throughputs import MAX_RATE, MIN_RATE, Rates

_BLEND = 0.5
"""The weight of a new measurement, as in Gavel."""
_OPTIMISM = 2.0
_DRIFT = 0.1
"""A rate must move by this part before the policy is asked again, since each solve restarts the accounts."""
_CLOCKS_DIFFER = 60.0


def count_report(tenant: Tenant, gpu_type: str, uid: str, report: object, now: float) -> None:
    """Raises `ValueError` for one that makes no sense, and then changes nothing."""
    fields = report if isinstance(report, dict) else {}
    steps, seconds = fields.get("steps"), fields.get("seconds")
    if type(steps) is not int or not isinstance(seconds, int | float) or isinstance(seconds, bool):
        raise ValueError(f"it needs whole steps and seconds, and is {quoted(report)}")
    if not (0 < steps < 2**63 and seconds > 0):
        raise ValueError(f"{quoted(steps)} steps in {quoted(seconds)} seconds are no measurement")
    if seconds > now - tenant.pods[uid] + _CLOCKS_DIFFER:
        raise ValueError(f"the pod is younger than the {quoted(seconds)} seconds that it claims")
    if not MIN_RATE <= (rate := steps / seconds) <= MAX_RATE:
        raise ValueError(f"{rate:g} steps a second are not between {MIN_RATE:g} and {MAX_RATE:g}")
    if tenant.counted == (uid, steps):
        return
    # A container that was restarted in its pod counts from 0 again.
    before = tenant.counted[1] if tenant.counted[0] == uid and tenant.counted[1] < steps else 0
    tenant.steps_done, tenant.counted = tenant.steps_done + steps - before, (uid, steps)
    tenant.measured[gpu_type] = _BLEND * rate + (1 - _BLEND) * tenant.measured.get(gpu_type, rate)


class RateEstimator:
    """It hopes for the best of whatever has not been tried, so that a policy tries it."""

    def __init__(self, tenants: Collection[Tenant]) -> None:
        known = [tenant.measured.values() for tenant in tenants if tenant.measured]
        self._optimism = _OPTIMISM * max((max(rates) / min(rates) for rates in known), default=1)
        self._fastest = max(map(max, known), default=1)
        self._usual = median(map(max, known)) if known else 1

    def rates(self, tenant: Tenant, throughput: Mapping[str, float]) -> dict[str, float]:
        """`throughput` is relative. A type that it leaves out is not used."""
        measured, stated = tenant.measured, by_type(throughput, tenant.fits)
        if throughput:
            ratios = [measured[model] / rate for model, rate in stated.items() if rate and model in measured]
            guesses = {model: rate * fmean(ratios or [1]) for model, rate in stated.items() if rate}
        elif measured:
            guesses = dict.fromkeys(tenant.fits, self._optimism * max(measured.values()))
        else:  # one that has run and never reports gains nothing by it
            guesses = dict.fromkeys(tenant.fits, self._usual if tenant.received else self._fastest)
        rates = {model: measured.get(model, guess) for model, guess in guesses.items()}
        return {model: min(max(rate, MIN_RATE), MAX_RATE) for model, rate in rates.items()}


def have_drifted(old: Rates, new: Rates) -> bool:
    return old.keys() != new.keys() or any(abs(new[model] / old[model] - 1) > _DRIFT for model in new)
