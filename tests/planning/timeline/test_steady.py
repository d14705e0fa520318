from closeknit.models import Gang, Role
from closeknit.models.trace import Job
from closeknit.planning.timeline.steady import steady_span
from tests.planning.replay.replays import replay

ONE_GPU = Gang(name="job", roles=(Role(name="worker", gpus=1),))
NODE = {"nodes": [{"name": "a", "gpus": {"count": 8}}]}


def test_load_leaves_out_the_empty_start_and_a_straggler_before_it():
    """From 1,000 on, a job of 40 s comes every 10 s, so they ask for 4 GPUs. One came long before."""
    jobs = [Job("early", 0, 1, ONE_GPU), *(Job("j", 1000 + 10 * n, 40, ONE_GPU) for n in range(101))]
    since, until, asked = steady_span(jobs)
    assert (since, until, round(asked, 1)) == (1010, 2000, 4)


def test_utilisation_leaves_out_the_tail():
    """Half the node is busy while jobs come. The last job then runs alone, for as long again."""
    rows = " ".join(f"j{n},{10 * n},{40 if n < 100 else 1000},1,1" for n in range(101))
    assert replay(NODE, rows, placer="best-fit").figures.utilization == 0.5


def test_jobs_that_come_all_at_once_have_no_steady_span():
    assert steady_span([Job("j", n, 3600, ONE_GPU) for n in range(5)]) is None
