"""Gavel's own recorded results. benchmarks/gavel.py also runs those that take long."""

from functools import cache

import pytest

from benchmarks import gavel_reference as reference
from closeknit.policies.allocation import decide
from closeknit.policies.replay import study
from closeknit.policies.replay.run import run

READ_ONCE = cache(study.read_throughputs)


@pytest.fixture
def folder(shared, monkeypatch):
    for module in (study, decide):
        monkeypatch.setattr(module, "read_throughputs", READ_ONCE)
    return shared / "data" / "gavel"


def test_every_static_case(folder):
    misses = {
        (case["name"], policy): reference.static_misses(
            policy, row, reference.allocation_of(folder, case, policy)
        )
        for case in reference.expected(folder)["static_cases"]
        for policy, row in case["results"].items()
    }
    assert len(misses) == 91 and {case: found for case, found in misses.items() if found} == {}


def test_simulations_are_in_range(folder):
    """On the larger traces, those of the policies that have no choice among optima."""
    chosen = [
        target
        for target in reference.targets(folder)
        if target.trace == "medium_test.trace"
        or ("philly" not in target.trace and not target.recorded["policy"].startswith(("m", "finish")))
    ]
    misses = {str(one): reference.misses(one, run(reference.setup_of(folder, one)).figures) for one in chosen}
    assert len(misses) == 63 and {target: found for target, found in misses.items() if found} == {}


def test_fifo_agrees_job_by_job(folder):
    target = next(one for one in reference.targets(folder) if one.recorded["policy"] == "fifo")
    ends = [record.end for record in run(reference.setup_of(folder, target)).records]
    assert ends == pytest.approx(target.recorded["jct_s"], abs=0.01)
