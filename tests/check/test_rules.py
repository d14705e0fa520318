import re
from pathlib import Path

import pytest

from closeknit.check import Verifier, verify
from closeknit.check.rules import CHECKS
from closeknit.models import Plan
from tests.check import between_gangs, within_gangs
from tests.check.samples import cluster, gang, plan, pods

CPU_5 = {"cpu": 5}
NVLINK = {"nvlink": "required"}
PAIRS = [{"size": 2, "required": "leaf"}]
NO_SPINE = {"topology": {"leaf": "l0"}}
BARE_GPUS = {"a": {"gpus": [{"name": "0"}, {"name": "1"}]}}
CHAIN = {"a": {"gpus": [{"name": "0"}, {"name": "1", "nvlinkPeers": ["0", "2"]}, {"name": "2"}]}}
(POD,) = pods("a:0")

# rule: (round, plan, words of the one violation)
BROKEN = {
    "whole": [
        (cluster(), plan(g="a:0"), "no such gang"),
        (cluster(gang(on="a:0")), plan(g="b:0"), "already running"),
        (cluster(gang()), Plan(placements=plan(g="a:0").placements * 2), "it is placed twice"),
        (cluster(gang()), plan({"unplaced": [{"gang": "g"}]}, g="a:0"), "also listed as unplaced"),
        (cluster(gang(replicas=3)), plan(g="a:0 a:1"), "2 of its 3 pods; the first missing is w-2"),
        (cluster(gang(gpus=2)), plan(g=""), "0 of its 1 pods"),
        (cluster(gang(launcher=True)), plan(g="a:0"), "launcher has 0 of its 1"),
        (cluster(gang()), plan(g="a:0 a:1"), "there is no w-1"),
        (cluster(gang()), plan(g=[POD, POD]), "w-0 is placed twice"),
        (cluster(gang()), plan(g="a:0 chief@a"), "chief-0 is of no role"),
        (cluster(gang()), plan(g="z:0"), "on z, and the round has no such node"),
    ],
    "usable": [
        (cluster(gang(), nodes={"a": {"unschedulable": True}}), plan(g="a:0"), "a, which is unschedulable"),
        (cluster(gang(gpus=0), nodes={"a": {"machine": None}}), plan(g="a"), "a, which has no machine"),
    ],
    "selectors": [(cluster(gang(nodeSelector={"pool": "x"})), plan(g="a:0"), "lacks the label pool=x")],
    "taints": [
        (cluster(gang(), nodes={"a": {"taints": [{"key": "k"}]}}), plan(g="a:0"), "k:NoSchedule on a"),
    ],
    "resources": [
        (cluster(gang(replicas=2, resources=CPU_5)), plan(g="a:0 a:1"), "w-1 brings a to 10 of its 8 cpu"),
        (cluster(gang("r", resources=CPU_5, on="a:0"), gang(resources=CPU_5)), plan(g="a:1"), "10 of its 8"),
        (cluster(gang(resources={"cpu": "8001m"})), plan(g="a:0"), "8001m of its 8 cpu"),
        (cluster(gang(resources={"disk": "1Gi"})), plan(g="a:0"), "1Gi of its 0 disk"),
    ],
    "devices": [
        (cluster(gang(gpus=2)), plan(g="a:0"), "gets 1 GPUs, and asks for 2"),
        (cluster(gang(gpus=0)), plan(g="a:0"), "gets 1 GPUs, and asks for 0"),
        (cluster(gang()), plan(g="a:9"), "a has no such GPU"),
        (cluster(gang(gpus=2)), plan(g="a:00"), "0 of a, which g holds"),
        (cluster(gang("f"), gang()), plan(f="a:0", g="a:0"), "0 of a, which f holds"),
        (cluster(gang("r", on="a:0"), gang()), plan(g="a:0"), "0 of a, which r holds"),
        (cluster(gang("r", gpus=3, on="a"), gang(gpus=2)), plan(g="a:01"), "leaves 2 GPUs of a"),
        (cluster(gang(gpuModels=["H100", "H200"])), plan(g="a:0"), "(A100, 40Gi), and needs H100 or H200"),
        (cluster(gang(gpuMemory="41Gi")), plan(g="a:0"), "needs a GPU with 41Gi"),
        (cluster(gang(gpuModels=["A100"]), nodes=BARE_GPUS), plan(g="a:0"), "unknown model"),
        (cluster(gang(gpuMemory="1Gi"), nodes=BARE_GPUS), plan(g="a:0"), "unknown memory"),
        (cluster(gang()), plan(g=[POD | {"nics": ["mlx5_0"]}]), "1 NICs, and asks for 0"),
    ],
    "locality": [
        (cluster(gang(gpus=2, locality=NVLINK)), plan(g="a:12"), "1, 2 of a, which share no NVLink island"),
        (cluster(gang(gpus=2, locality={"pcie": "required"})), plan(g="a:03"), "no PCIe switch"),
        (cluster(gang(gpus=2, locality={"numa": "required"}), nodes=BARE_GPUS), plan(g="a:01"), "no NUMA"),
        (cluster(gang(gpus=3, locality=NVLINK), nodes=CHAIN), plan(g="a:012"), "no NVLink island"),
    ],
    "levels": [
        (cluster(gang(replicas=2, topology={"required": "leaf"})), plan(g="a:0 d:0"), "(s0/l0, s1/l0)"),
        (cluster(gang(replicas=2, topology={"required": "node"})), plan(g="a:0 b:0"), "of node (a, b)"),
        (cluster(gang(launcher=True, topology={"required": "leaf"})), plan(g="a:0 launcher@c"), "of leaf"),
        (cluster(gang(replicas=2), boundary="spine"), plan(g="a:0 d:0"), "no gang crosses"),
        (
            cluster(gang(replicas=2, topology={"required": "leaf"}), nodes={"a": NO_SPINE, "b": NO_SPINE}),
            plan(g="a:0 b:0"),
            "of leaf (a, b)",
        ),
    ],
    "slices": [
        (cluster(gang(replicas=4, slices=PAIRS)), plan(g="a:0 a:1 b:0 c:0"), "w-2 to w-3 spans 2 domains"),
        (
            cluster(gang(replicas=4, slices=[{"size": 4, "required": "spine"}, *PAIRS])),
            plan(g="a:0 a:1 d:0 d:1"),
            "w-0 to w-3 spans 2 domains of spine",
        ),
    ],
}

VALID = {
    "nothing at all": (cluster().model_copy(update={"nodes": ()}), plan()),
    "exact sums": (
        cluster(gang(replicas=3, resources={"cpu": 0.1}), nodes={"a": {"resources": {"cpu": 0.3}}}),
        plan(g="a:0 a:1 a:2"),
    ),
    "room left for unnamed GPUs": (cluster(gang("r", gpus=3, on="a"), gang()), plan(g="a:0")),
    "one GPU is local to itself": (cluster(gang(locality=NVLINK), nodes=BARE_GPUS), plan(g="a:0")),
    "either GPU may list the other": (cluster(gang(gpus=2, locality=NVLINK), nodes=CHAIN), plan(g="a:01")),
    "slices go by index, not by position": (
        cluster(gang(replicas=4, slices=PAIRS)),
        plan(g=[pods("a:0 b:0 c:0 c:1")[n] for n in (0, 2, 1, 3)]),
    ),
}

for more in (within_gangs, between_gangs):
    VALID |= more.VALID
    for rule, samples in more.BROKEN.items():
        BROKEN.setdefault(rule, []).extend(samples)


def test_every_rule_has_a_failing_sample():
    assert {rule for rule, samples in BROKEN.items() if samples} == set(CHECKS)


@pytest.mark.parametrize(
    ("rule", "round", "broken", "words"),
    [pytest.param(rule, *s, id=f"{rule}: {s[2]}") for rule, samples in BROKEN.items() for s in samples],
)
def test_a_broken_rule_is_named(rule, round, broken, words):
    verdict = verify(round, broken)
    (violation,) = verdict.violations
    assert not verdict
    assert (violation.rule, violation.gang) == (rule, "g")
    assert words in violation.message


@pytest.mark.parametrize("name", VALID)
def test_a_valid_plan_passes(name):
    verdict = verify(*VALID[name])
    assert verdict
    assert not verdict.violations and all("has a ranFor" in warning for warning in verdict.warnings)


def test_the_rules_are_those_of_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")
    tables = "".join(re.findall(r"\| rule \| what it demands \|\n((?:\|.*\n)+)", manual))
    assert re.findall(r"(?m)^\| `(\w+)` \|", tables) == list(CHECKS)


def test_a_judge_remembers_nothing_of_earlier_plans():
    verifier = Verifier(cluster(gang("r", resources={"cpu": 1}, on="a:0"), gang(resources=CPU_5)))
    first = verifier.verify(plan(g="a:1"))
    assert first.ok
    assert verifier.verify(plan(g="a:1")) == first
