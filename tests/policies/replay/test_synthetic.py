from collections import Counter
from statistics import fmean

from pytest import approx

from closeknit.policies.jobs import GpuPool
from closeknit.policies.replay import synthetic


def test_the_full_mix_follows_its_recipe():
    table = synthetic.throughputs()
    jobs = synthetic.jobs(table, GpuPool({"v100": 8}), synthetic.MIXES["full"], 5000, seed=1)
    minutes = [job.steps / table.solo[job.kind]["v100"] / 60 for job in jobs]
    sizes = Counter(job.kind.gpus for job in jobs)
    assert [sizes[gpus] / 5000 for gpus in (1, 2, 4, 8)] == approx([0.7, 0.1, 0.15, 0.05], abs=0.02)
    assert (
        min(minutes) > 31
        and max(minutes) < 10_001
        and fmean(m > 1000 for m in minutes) == approx(0.2, abs=0.02)
    )
    assert fmean(job.weight == 5 for job in jobs) == approx(0.2, abs=0.02)
    assert {job.slo for job in jobs} == {1.2, 2, 10}


def test_only_jobs_that_fit_are_drawn_and_each_says_that_it_is_made_up():
    jobs = synthetic.jobs(
        synthetic.throughputs(), GpuPool({"h100": 3}), synthetic.MIXES["multi"], 200, seed=0
    )
    assert {job.kind.gpus for job in jobs} == {1, 2}
    assert all(job.kind.job_type.startswith("synthetic-") for job in jobs)
