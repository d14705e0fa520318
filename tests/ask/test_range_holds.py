"""The likely range holds the true start about as often as it claims."""

from statistics import fmean

import pytest

from benchmarks.forecast import CASES, CLUSTER, outcomes
from tests.sampling import is_whole

pytestmark = pytest.mark.proof


@pytest.mark.parametrize("learn", [False, True])
def test_in_replays_under_the_model_of_slurm(learn):
    """The margin is about two and a half standard errors."""
    seeds, margin = (8, 0.08) if is_whole() else (1, 0.22)
    placer, jobs = CASES["slurm"]
    found = [
        one for seed in range(seeds) for one in outcomes(CLUSTER, placer, jobs(seed), 10, 9, learn, seed)
    ]
    assert {one.claimed for one in found} == {0.8}
    assert fmean(one.held for one in found) == pytest.approx(0.8, abs=margin)
