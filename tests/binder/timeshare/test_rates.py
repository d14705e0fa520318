import pytest

from closeknit.binder.timeshare.rates import RateEstimator, count_report
from closeknit.binder.timeshare.state import Tenant


def tenant(**measured):
    return Tenant({}, 0, ["A100", "H100"], measured, pods={"old": 0, "new": 0})


def test_each_new_report_has_half_the_weight():
    one = tenant()
    for uid, steps, seconds in ("old", 100, 10), ("old", 100, 10), ("old", 400, 20), ("new", 50, 10):
        count_report(one, "H100", uid, {"steps": steps, "seconds": seconds}, now=100)
    assert (one.measured, one.steps_done) == ({"H100": ((10 + 20) / 2 + 5) / 2}, 450)


@pytest.mark.parametrize(
    "report",
    [
        *(None, [], "fast", {}, {"steps": 5}),
        *({"steps": steps, "seconds": 1} for steps in (0, -1, 1.5, True, "5", 10**13, 10**400)),
        *({"steps": 5, "seconds": seconds} for seconds in (0, -1, True, 1e-320, float("nan"), 1e999, 1000)),
    ],
)
def test_nonsense_changes_nothing(report):
    one = tenant(H100=3)
    with pytest.raises(ValueError):
        count_report(one, "H100", "old", report, now=100)
    assert one == tenant(H100=3)


def test_what_is_stated_is_scaled_by_what_is_measured():
    guesser = RateEstimator([])
    assert guesser.rates(tenant(A100=10), {"H100": 3, "A100": 1}) == {"A100": 10, "H100": 30}
    assert guesser.rates(tenant(A100=10, H100=12), {"H100": 3, "A100": 1}) == {"A100": 10, "H100": 12}
    assert guesser.rates(tenant(), {"h100": 3}) == {"H100": 3}


def test_an_untried_type_is_taken_to_be_better_than_for_any_other_job():
    assert RateEstimator([tenant(A100=1, H100=4)]).rates(tenant(A100=10), {}) == {"A100": 10, "H100": 80}
