"""closeknit beside a real Slurm of two leaves of four nodes."""

import sys

import pytest

from benchmarks.slurm import programs
from benchmarks.slurm.forecasts import EXACT, fill, forecasts, random_jobs, snapshot
from benchmarks.slurm.lab import SlurmLab, until
from closeknit import read
from closeknit.ask import start_times

HOUR = 3600


@pytest.fixture(scope="module")
def slurm(program):
    program(programs.find("slurmctld") or "Debian's Slurm", programs.INSTALL)
    with SlurmLab(2, 4) as lab:
        lab.tune(*EXACT)
        yield lab


@pytest.fixture
def lab(slurm):
    yield slurm
    slurm.clear()


def saved(lab, *commands):
    files = [lab.folder / f"output-{number}" for number in range(len(commands))]
    for file, command in zip(files, commands, strict=True):
        file.write_text(lab.run(command))
    return read(lab.folder / "topology.conf", *files)


def outline(round):
    """Each gang's pods, the GPUs that it holds on each node, and whom it waits for."""
    return {
        gang.name: (
            sorted((role.replicas, role.gpus) for role in gang.roles),
            {pod.node: len(pod.gpus) for pod in gang.placement},
            gang.hold and ([one.gang for one in gang.hold_until.after] if gang.hold_until else "held"),
        )
        for gang in round.gangs
    }


def test_every_form_gives_the_same_jobs_and_they_start_as_slurm_would_start_them(lab):
    lab.run("scontrol update NodeName=gpu08 State=DRAIN Reason='XID 79'")
    lab.run("scontrol create ReservationName=kept StartTime=now Duration=600 Users=nobody Nodes=gpu07")
    jobs = {
        "pair": "-w gpu[01-02] --gres=gpu:h100:8 -t 120",
        "whole": "-w gpu03 --exclusive --gres=gpu:1 -t 240",
        "part": "-w gpu04 --gpus=3 -t 60 -J 'two words'",
        "het": "-w gpu05 --gres=gpu:8 -t 180 : -w gpu06 --gres=gpu:2 -t 180",
    }
    ids = {name: lab.submit(options) for name, options in jobs.items()}
    until(lambda: not lab.run("squeue -h -t PENDING"), "the first jobs run")
    jobs = {
        "held": "-H --gres=gpu:1 -t 10",
        "odd": "-N2 -C odd --gres=gpu:8 -t 600",
        "next": f"-d afterany:{ids['part']} -w gpu04 --gres=gpu:8 -t 30",
        "sweep": "--array=0-2%1 -w gpu06 --gres=gpu:1 -t 20",
        "later": "--begin=now+5hours -p first -C even --gres=gpu:8 -t 10",
        "wide": "-N7 --gres=gpu:8 -t 10",
    }
    ids |= {name: lab.submit(options) for name, options in jobs.items()}
    lab.settle()

    live, sweep = snapshot(lab), ids["sweep"]
    assert outline(live) == {
        ids["pair"]: ([(2, 8)], {"gpu01": 8, "gpu02": 8}, None),
        ids["whole"]: ([(1, 8)], {"gpu03": 8}, None),
        ids["part"]: ([(1, 3)], {"gpu04": 3}, None),
        ids["het"]: ([(1, 2), (1, 8)], {"gpu05": 8, "gpu06": 2}, None),
        ids["held"]: ([(1, 1)], {}, "held"),
        ids["odd"]: ([(2, 8)], {}, None),
        ids["next"]: ([(1, 8)], {}, [ids["part"]]),
        f"{sweep}_0": ([(1, 1)], {"gpu06": 1}, None),
        f"{sweep}_1": ([(1, 1)], {}, [f"{sweep}_0"]),
        f"{sweep}_2": ([(1, 1)], {}, [f"{sweep}_1"]),
        ids["later"]: ([(1, 8)], {}, []),
        ids["wide"]: ([(7, 8)], {}, None),
    }
    for commands in [
        ("squeue --json", "sinfo --json"),
        ("scontrol --oneliner show jobs", "scontrol --oneliner show nodes"),
        ("squeue -o %all", "sinfo -N -O NodeList,StateLong,Gres:40,GresUsed:40,Features"),
    ]:
        assert outline(saved(lab, *commands)) == outline(live), commands

    starts = {one.gang: one.starts_in for one in start_times(live, futures=0).gangs}
    hours = {"odd": 3, "next": 1, "later": 5, "wide": 13}  # odd gets gpu01 and gpu05, and wide waits for it
    assert {name: starts[ids[name]] / HOUR for name in hours} == pytest.approx(hours, abs=0.15)
    assert starts[ids["held"]] is None
    lab.run("scontrol delete ReservationName=kept")
    lab.run("scontrol update NodeName=gpu08 State=RESUME")


def test_a_host_file_gives_srun_the_order_of_the_ranks(lab):
    """Leaf 1 has one node left, so the ranks begin in leaf 2, against the order of the names."""
    lab.submit("-w gpu[01-03] --gres=gpu:8 -t 60")
    until(lambda: not lab.run("squeue -h -t PENDING"), "the first job runs")
    (lab.folder / "train.sh").write_text(
        "#!/bin/sh\n#SBATCH -N3 --ntasks-per-node=2 --gres=gpu:8 -t 5 -x gpu[07-08] -o ranks\n"
        "SLURM_HOSTFILE=hosts srun -m arbitrary sh -c 'echo $SLURM_PROCID $SLURMD_NODENAME'\n"
    )
    (lab.folder / "live.json").write_text(snapshot(lab).model_dump_json(exclude_defaults=True))
    solve = f"{sys.executable} -m closeknit solve live.json train.sh --time-limit 0"
    hosts = lab.run(f"{solve} -o slurm-hostfile --gang train")
    assert sorted(hosts.split()) == ["gpu04", "gpu04", "gpu05", "gpu05", "gpu06", "gpu06"]
    for order in (hosts.split(), hosts.split()[::-1]):  # at most one of them is sorted
        (lab.folder / "hosts").write_text("\n".join(order) + "\n")
        job = lab.run("sbatch --parsable --nodefile=hosts train.sh").strip()
        until(lambda job=job: not lab.run(f"squeue -h -j {job}"), "the job is over")
        assert sorted((lab.folder / "ranks").read_text().splitlines()) == [
            f"{n} {at}" for n, at in enumerate(order)
        ]


def test_the_forecast_agrees_with_slurms(lab):
    fill(lab, random_jobs(seed=1, nodes=8, count=16, mixed=False))
    both = forecasts(lab)
    assert len(both) >= 10 and sum(one.agrees for one in both.values()) >= 0.8 * len(both), both
