"""A job's options mean in a plan what they mean in Slurm."""

import pytest

import closeknit
from closeknit.adapters.read import InputWarning
from closeknit.ask import start_times

CONF = """\
NodeName=n[1-2] CPUs=8 Gres=gpu:a100:4,shard:8 Features=old,ib
NodeName=n[3-4] CPUs=8 Gres=gpu:h100:8 Features=new,ib
NodeName=n[5-8] CPUs=8 Gres=gpu:h100:8 Features=new
NodeSet=cabled Feature=ib
PartitionName=all Nodes=ALL Default=YES MaxTime=10:00:00
PartitionName=fast Nodes=cabled PriorityTier=2
PartitionName=shut Nodes=n8 State=DOWN
"""
BLOCKS = "BlockName=a Nodes=n[1-4]\nBlockName=b Nodes=n[5-8]\nBlockSizes=4,8"
HEADING = "JOBID|STATE|NODELIST|NODES|TRES_PER_NODE|PARTITION|PRIORITY|TIME_LIMIT|TIME|DEPENDENCY|REASON"


def queue(*rows):
    return "\n".join([HEADING, *(row + "|" * (HEADING.count("|") - row.count("|")) for row in rows)])


def nodes(round):
    """Of each gang that starts, by number."""
    plan = closeknit.solve(round, 0)
    return {one.gang: sorted(int(pod.node[1:]) for pod in one.pods) for one in plan.placements}


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("-N2 --gres=gpu:a100:1", [1, 2]),  # two would fit one node
        ("-N2 --gres=gpu:8 -p fast", [3, 4]),
        ("-N2 -C new&ib", [3, 4]),
        ("-N4 -C old|new&ib", [1, 2, 3, 4]),  # from the left
        ("-N3 -C [old|new] -p fast", None),
        ("-N3 -C [old|new] -x n[3-5]", [6, 7, 8]),
        ("-N3 -C old*2 -x n[3-7]", [1, 2, 8]),
        ("-N2 -w n7 -x n[1-5,8]", [6, 7]),
        ("--gpus=12 --gpus-per-node=h100:4 -x n[3-5]", [6, 7, 8]),
        ("--gpus=15 -C new&ib", [3, 4]),
        ("-n 16 -C old", [1, 2]),
        ("-p shut", None),
        ("-p missing", None),
        ("-t 11:00:00", None),
        ("--reservation=nowhere", None),
        ("--gres=fpga:1", None),
        ("-N4 --segment=2", None),
        ("-H", None),
    ],
)
def test_where_a_script_starts(read_texts, options, wanted):
    assert nodes(read_texts(c=CONF, job=f"#SBATCH {options}")).get("job") == wanted


@pytest.mark.parametrize(
    ("options", "wanted"), [("-N4", None), ("-N4 --segment=2", [3, 4, 7, 8]), ("-N5", [2, 3, 4, 7, 8])]
)
def test_a_job_keeps_to_the_smallest_block_that_could_hold_it(read_texts, options, wanted):
    busy = "n[5-6]" if options == "-N5" else "n[2,5-6]"
    running = queue("1|R|n1|1|gpu:4", f"2|R|{busy}||gpu:4")
    round = read_texts(c=CONF, b=BLOCKS, q=running, job=f"#SBATCH {options} --gres=gpu:4 --exclusive")
    assert nodes(round).get("job") == wanted


def test_switches_are_waited_for_no_longer_than_slurm_allows(read_texts):
    tree = "SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[5-8]\nSwitchName=t Switches=a,b"
    (gang,) = read_texts(c=CONF, t=tree, job="#SBATCH -N2 --switches=1@1:00:00").gangs
    assert (gang.topology.preferred, gang.topology.patience) == ("leaf", 300)


def test_shards_keep_a_gpu_from_a_job_that_wants_it_whole(read_texts):
    running = queue("1|R|n1|1|gres/shard:1", "2|R|n1|1|gres/shard:1")
    assert nodes(read_texts(c=CONF, q=running, job="#SBATCH -w n1 --gres=gpu:3")) == {"job": [1]}
    assert nodes(read_texts(c=CONF, q=running, job="#SBATCH -w n1 --gres=gpu:4")) == {}


@pytest.mark.parametrize(
    ("settings", "partition", "victims"),
    [
        ("", "fast", []),
        ("PreemptType=preempt/qos\nPreemptMode=REQUEUE", "fast", []),
        ("PreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG", "fast", []),
        ("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE", "all", []),
        ("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE", "fast", ["1"]),
    ],
)
def test_a_job_is_preempted_only_where_slurm_would(read_texts, settings, partition, victims):
    jobs = queue("1|R|n[3-8]|6|gpu:8|all|5|9:00:00|1:00:00", f"2|PD||1|gpu:8|{partition}|9999|1:00:00")
    round = read_texts(c=CONF + settings, q=jobs)
    assert [one.gang for one in closeknit.solve(round, 0).evictions] == victims
    assert start_times(round, "2", futures=0).gangs[0].starts_in == (0 if victims else 8 * 3600)


def test_a_higher_tier_goes_before_a_higher_priority(read_texts):
    jobs = queue(
        "1|PD||2|gpu:8|all|900", "2|PD||2|gpu:8|fast|5", "3|PD||2|gpu:8|all|800", "4|R|n[5-8]|4|gpu:8"
    )
    ranks = {gang.name: gang.priority for gang in read_texts(c=CONF, q=jobs).gangs}
    assert ranks["2"] > ranks["1"] > ranks["3"]


@pytest.mark.parametrize(
    ("dependency", "reason", "wanted"),
    [
        ("afterok:1(unfulfilled),afterany:2_*(unfulfilled)", "Dependency", "1 and 2_0 and 2_1"),
        ("afterok:1(unfulfilled)?afterok:2_1(unfulfilled)", "Dependency", "1 or 2_1"),
        ("afterok:9(failed)?after:2_0+5(unfulfilled)", "Dependency", "2_0"),
        ("afterok:9(failed)", "DependencyNeverSatisfied", "never"),
        ("afterok:9(unfulfilled)", "Dependency", "never"),  # it is another user's, and hidden
        ("(null)", "AssocGrpGRES", "never"),
        ("(null)", "Priority", None),
    ],
)
def test_what_a_job_waits_for(read_texts, dependency, reason, wanted):
    jobs = queue("1|R|n3|1|gpu:8", "2_[0-1]|PD||1|gpu:8||5", f"3|PD||1|gpu:8||5|||{dependency}|{reason}")
    gang = read_texts(c=CONF, q=jobs).gangs[-1]
    until = gang.hold_until
    told = (" or " if until.any else " and ").join(one.gang for one in until.after) if until else "never"
    assert (gang.hold and told) == wanted


def test_a_reservation_keeps_its_nodes_for_its_own_jobs(read_texts):
    kept = "Configuration data as of 1772438400\n"
    kept += "ReservationName=r StartTime=1772438000 EndTime=1772449200 Nodes=n[3-7]"
    states = "NODELIST STATE\nn[3-7] resv"
    scripts = {"own": "#SBATCH --reservation=r -N5 -t 5", "other": "#SBATCH --gres=gpu:8 -t 5"}
    assert nodes(read_texts(c=CONF, r=kept, s=states, **scripts)) == {"own": [3, 4, 5, 6, 7], "other": [8]}
    assert nodes(read_texts(c=CONF, s=states, **scripts)) == {"other": [8]}


def test_gpus_in_use_by_jobs_that_are_hidden_stay_held(read_texts):
    states = "NODELIST STATE GRES_USED\nn3 mix gpu:h100:5(IDX:0-1,5-7)"
    with pytest.warns(InputWarning, match="no listed job holds 3 GPUs in use on n3"):
        own, hidden = read_texts(c=CONF, s=states, q=queue("1|R|n3|1|gpu:2")).gangs
    assert (own.placement[0].gpus, hidden.placement[0].gpus) == (
        ("gpu-0", "gpu-1"),
        ("gpu-5", "gpu-6", "gpu-7"),
    )


def test_a_job_that_loses_a_node_stops_whole(read_texts):
    running = queue("1|R|n[3-4]|2|gpu:8|all|5|9:00:00|1:00:00")
    (gang,) = read_texts(c=CONF, q=running, lost="nodes: [{name: n4, down: true}]").gangs
    assert (gang.placement, gang.duration) == ((), 9 * 3600)


def test_a_round_may_describe_the_machines_better(read_texts):
    own = "machines: {hgx: {gpus: {count: 8, model: NVIDIA-H100, nvlink: 0}}}\ndefaultMachine: hgx"
    round = read_texts(c=CONF, own=own, job="#SBATCH --gres=gpu:h100:8")
    machines = [round.machine_of(node) for node in round.nodes]
    assert [(len(one.gpus), one.gpus[0].nvlink, one.resources["cpu"]) for one in machines[1:3]] == [
        (4, None, 8),
        (8, "0", 8),
    ]
    assert round.gangs[0].roles[0].gpu_models == ("NVIDIA-H100",)
