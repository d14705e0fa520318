"""One cluster, in each form and release that Slurm prints it in."""

import json
import time
from pathlib import Path

import pytest

from closeknit import read
from closeknit.adapters.read import InputWarning
from closeknit.ask import start_times
from closeknit.state.cluster.tree import Cluster
from closeknit.state.free_gpus import free_gpus

FIXTURES = Path(__file__).parents[4] / "fixtures" / "slurm"
START = 1_772_438_400  # 2026-03-02T08:00:00Z
CONF = "NodeName=n[1-3] CPUs=64 RealMemory=1000 Gres=gpu:h100:8\nDownNodes=n3 State=DRAIN\n"


@pytest.fixture(autouse=True)
def utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def scontrol(tres, sharing, end="\n   "):
    lines = [
        "JobId=7 JobName=a JobState=COMPLETED b",
        "UserId=ann(1) GroupId=ann(1) MCS_label=N/A",
        "Priority=9 Account=lab JobState=RUNNING Reason=None Dependency=(null)",
        "RunTime=01:00:00 TimeLimit=04:00:00 StartTime=2026-03-02T08:00:00",
        f"NodeList=n[1-2] NumNodes=2 NumCPUs=2 {sharing}",
        "Nodes=n1 CPU_IDs=0 Mem=10 GRES=gpu:h100:3(IDX:1,6-7)",
        "Nodes=n2 CPU_IDs=0 Mem=10 GRES=gpu:h100:1(IDX:4)",
        "Comment=not NodeList=n3",
        f"TresPerJob={tres}",
    ]
    return end.join(lines) + "\n"


def number(value):
    return {"set": value is not None, "infinite": False, "number": value or 0}


def squeue_json(wrap, date, state, **top):
    job = {
        "job_id": 7,
        "name": "a JobState=COMPLETED b",
        "account": "lab",
        "job_state": state,
        "nodes": "n[1-2]",
        "node_count": wrap(2),
        "priority": wrap(9),
        "time_limit": wrap(240),
        "start_time": date(START),
        "last_sched_evaluation": date(0 if top else START + 3600),
        "array_job_id": wrap(0),
        "array_task_id": wrap(None),
        "het_job_id": wrap(0),
        "shared": [],
        "gres_detail": ["gpu:h100:3(IDX:1,6-7)", "gpu:h100:1(IDX:4)"],
    }
    return json.dumps({"jobs": [job], "meta": {"plugin": {}}, "errors": [], **top})


def bare(value):
    return value


@pytest.mark.parametrize(
    "jobs",
    [
        pytest.param(scontrol("gres:gpu:4", "OverSubscribe=OK"), id="22.05"),
        pytest.param(scontrol("gres/gpu=4", "OverSubscribe=OK", " "), id="23.11, one line"),
        pytest.param(scontrol("gres/gpu:4", "OverSubscribe=NO Exclusive=NO"), id="26.05"),
        pytest.param(squeue_json(bare, bare, "RUNNING"), id="v0.0.38"),
        pytest.param(squeue_json(number, bare, "RUNNING"), id="v0.0.39"),
        pytest.param(
            squeue_json(number, number, ["RUNNING"], last_update=number(START + 3600)), id="v0.0.45"
        ),
    ],
)
def test_a_running_job_holds_its_own_gpus_until_its_limit(read_texts, jobs):
    round = read_texts(conf=CONF, jobs=jobs)
    (gang,) = round.gangs
    assert (gang.name, gang.queue, gang.ran_for, gang.duration) == ("7", "lab", 3600, 3 * 3600)
    assert {pod.node: pod.gpus for pod in gang.placement} == {
        "n1": ("gpu-1", "gpu-6", "gpu-7"),
        "n2": ("gpu-4",),
    }
    assert gang.labels["slurm/name"] == "a JobState=COMPLETED b" and gang.roles[0].resources["cpu"] == 1
    assert round.now.isoformat() == "2026-03-02T09:00:00+00:00" and not (gang.preemptible or gang.movable)


def node_json(name, state, **more):
    return {"name": name, "state": state, "cpus": 64, "real_memory": 1000, "gres": "gpu:h100:8(S:0-1)"} | more


def group_json(names, state):
    sizes = {"cpus": {"minimum": 64}, "memory": {"minimum": 1000}, "gres": {"total": "gpu:h100:8"}}
    partition = {"name": "p", "nodes": {"configured": "n[1-3]"}, "maximums": {"time": number(60)}}
    return {"nodes": {"nodes": names}, "node": {"state": state}, "partition": partition} | sizes


def with_meta(**lists):
    return json.dumps({"meta": {"slurm": {}}} | lists)


@pytest.mark.parametrize(
    "nodes",
    [
        CONF,
        "nodename = n[1-2] Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 \\\n"
        " RealMemory=1000 gres=gpu:h100:8\n"
        'NodeName=n3 CPUs=64 RealMemory=1000 Gres=gpu:h100:8 State=DRAIN Reason="a b" # for now\n',
        CONF.replace("h100:", "") + "NodeName=n[1-3] Name=gpu Type=h100 File=/dev/nvidia[0-3,4-7]\n",
        "".join(
            f"NodeName={name} CPUTot=64\n Gres=gpu:h100:8(S:0)\n"
            f" RealMemory=1000 State={state}\n ReservationName=r\n"
            for name, state in [
                ("n1", "IDLE+PLANNED"),
                ("n2", "IDLE+CLOUD+POWERED_DOWN"),
                ("n3", "IDLE+DRAIN"),
            ]
        ),
        "Mon Mar  2 09:00:00 2026\nNODELIST STATE CPUS MEMORY GRES REASON\n"
        "n[1-2] idle~ 64 1000 gpu:h100:8 none\nn3 idle* 64 1000 gpu:h100:8 Not responding\n",
        "NODELIST  STATE     CPUS MEMORY GRES      REASON\n"
        "n[1-2]    idle      64   1000   gpu:h100:8\nn3        drained   64   1000   gpu:h100:8XID 79\n",
        with_meta(
            nodes=[
                node_json("n1", "idle"),
                node_json("n2", ["IDLE"]),
                node_json("n3", "idle", state_flags=["DRAIN"]),
            ]
        ),
        with_meta(sinfo=[group_json(["n1", "n2"], ["IDLE"]), group_json(["n3"], ["IDLE", "DRAIN"])]),
    ],
    ids=["conf", "typed by hand", "gres.conf", "scontrol", "sinfo -l", "sinfo -O", "nodes", "sinfo 23.02"],
)
def test_nodes(read_texts, nodes):
    round = read_texts(nodes=nodes)
    assert free_gpus(round, Cluster(round)) == {"n1": 8, "n2": 8} and round.nodes[2].unschedulable
    (machine,) = round.machines.values()
    assert machine.resources == {"cpu": 64, "memory": 1000 * 2**20} and machine.gpus[7].model == "h100"


@pytest.mark.parametrize(
    "reservation",
    [
        "ReservationName=r StartTime=2026-03-02T10:00:00 EndTime=2026-03-02T12:00:00\n"
        " Nodes=n[1-2] Flags=MAINT\n",
        with_meta(
            reservations=[
                {
                    "name": "r",
                    "node_list": "n[1-2]",
                    "start_time": number(START + 7200),
                    "end_time": START + 14_400,
                }
            ]
        ),
    ],
    ids=["text", "json"],
)
def test_a_reservation_is_a_window_that_stops_no_job(read_texts, reservation):
    (window,) = read_texts(c=CONF, j=scontrol("gpu:4", ""), r=reservation).maintenance
    assert (window.nodes, window.starts_in, window.duration, window.stops) == (
        ("n1", "n2"),
        3600,
        7200,
        False,
    )


def test_the_usual_columns_of_squeue_do_not_promise_room_that_may_be_taken(read_texts):
    listed = (
        "   JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)\n"
        "       9     train      big      ann PD       0:00      2 (ReqNodeNotAvail, May be reserved)\n"
        "       8     train    later      ann PD       0:00      1 (Priority)\n"
        "     7_3     train  my note      ann  R    1:00:30      1 n1\n"
    )
    with pytest.warns(InputWarning, match="no file gives the GPUs of the jobs"):
        running, later, big = read_texts(c=CONF, j=listed).gangs
    assert (running.name, running.ran_for, len(running.placement[0].gpus)) == ("7_3", 3630, 8)
    assert big.priority > later.priority and (big.roles[0].replicas, big.roles[0].gpus, big.hold) == (
        2,
        8,
        None,
    )


def test_the_outputs_of_scontrol_may_come_in_one_file(read_texts):
    nodes = "".join(f"NodeName=n{n} CPUTot=4 Gres=gpu:8 State=IDLE\n\n" for n in (1, 2))
    round = read_texts(all=f"{nodes}{scontrol('gpu:4', '')}SwitchName=s Level=0 LinkSpeed=1 Nodes=n[1-2]\n")
    assert (round.levels, len(round.nodes), len(round.gangs)) == (("leaf",), 2, 1)


def test_a_batch_script(read_texts):
    script = (
        '#!/bin/sh\n# a note\n#SBATCH -J "my job" -N2 -o out.%j # --hold\n##SBATCH -N3\n\n'
        "#SBATCH --gpus-per-task h100:2 --ntasks-per-n=4 -c 3 --mem=500M -t 1-12 --begin=now+2hours\n"
        "srun a\n#SBATCH --hold\n"
    )
    with pytest.warns(InputWarning, match="s:8: sbatch does not read"):
        (gang,) = read_texts(c=CONF, s=script).gangs
    (role,) = gang.roles
    assert (gang.name, gang.duration, gang.hold_until.seconds) == ("my job", 36 * 3600, 7200)
    assert (role.replicas, role.gpus, role.gpu_models) == (2, 8, ("h100",))
    assert role.resources == {"cpu": 12, "memory": 500 * 2**20}


TABLE = "JOBID|STATE|NODES|NODELIST|TRES_PER_NODE|TIME_LIMIT\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "1|RUNNING|2|n1|gpu:8|5", 'f:2: NodeList: the job runs on 2 nodes, and lists "n1"'),
        (TABLE + "1|RUNNING|2|n[1-|gpu:8|5", "f:2: NodeList: the brackets"),
        (TABLE + "1|RUNNING|1|n1", "f:2: has 4 columns where the heading has 6"),
        (TABLE + "1|ASLEEP|1|n1|gpu:8|5", 'f:2: JobState: "ASLEEP" is not the state of a job'),
        (TABLE + "1|PENDING|1||gpu:8|soon", 'f:2: TimeLimit: "soon" is not a length of time'),
        (TABLE + "1_[0-9,1|PENDING|1||gpu:8|5", "f:2: ArrayTaskId: "),
        (TABLE + "1_[0-99999999]|PENDING|1||gpu:8|5", "f:2: ArrayTaskId: "),
        (
            "JOBID ST NODELIST TRES_ALLOC          \n1     R  n1       cpu=8,mem=64G,node=1",
            "f:2: its TRES_ALLOC",
        ),
        ("NODELIST GRES\nn1 gpu:nvidia_h100_80g", 'f:2: "gpu:nvidia_h100_80g" is cut short'),
        ("JobId=1 JobName=a\n UserId=ann(1)", "f:1: this job has no JobState"),
        ("NodeName=m CPUs=4 Gres=gpu:999", "f:1: Gres: is more than the limit"),
        ("#SBATCH -C 'a&(b'", 'f:1: --constraint: "a&(b" is not an expression'),
        ('NodeName="m CPUs=4 Gres=gpu:8"', "f:1: expected settings such as NodeName="),
        ("#SBATCH --nodes", "f:1: --nodes needs a value"),
        ("#SBATCH -N 999999999", "f:1: --nodes: the job needs more than the limit"),
        (with_meta(jobs=[], errors=[{"error": "Unable to contact"}]), "f:1: errors: Slurm could not answer"),
        (with_meta(jobs=[{"job_id": 1}]), "f:1: jobs[0]: this job has no job_state"),
    ],
)
def test_bad_input_is_refused_with_its_place(refusal, text, message):
    assert refusal(c=CONF, f=text).startswith(message)


def test_the_example_of_the_manual():
    round = read(*(FIXTURES / name for name in ("topology.conf", "slurm.conf", "squeue.txt", "train.sbatch")))
    starts = {one.gang: one.starts_in for one in start_times(round, futures=0).gangs}
    assert starts == {"llama": 0, "103": 6 * 3600, "104_0": None, "104_1": None, "104_2": None}


@pytest.mark.parametrize(
    "names",
    [
        "scontrol-show-jobs.txt scontrol-show-nodes.txt sinfo-N-gres.txt scontrol-show-reservations.txt",
        "squeue-parsable.txt squeue-start.txt squeue.txt sinfo.txt slurm.conf gres.conf",
        "squeue.json sinfo.json",
    ],
)
def test_what_a_real_slurm_printed(shared, names):
    round = read(*(shared / "data" / "slurm-live" / name for name in ["topology.conf", *names.split()]))
    assert sum(len(pod.gpus) for gang in round.gangs for pod in gang.placement) == 242
    assert list(free_gpus(round, Cluster(round)).values()).count(8) == 31
    assert start_times(round, "28", futures=0).gangs[0].starts_in == pytest.approx(6 * 3600, abs=31)
