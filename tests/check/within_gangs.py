"""Samples of the rules about one gang's own pods. In each broken one, g is at fault."""

from tests.check.samples import (
    BOX,
    H100_ON_B,
    LARGE_OR_SMALL,
    NICS,
    PARTITIONS,
    answering,
    cluster,
    gang,
    plan,
)

PAIRS = [{"size": 2, "required": "leaf"}]
LEAF = {"required": "leaf"}
SOON = [{"nodes": "a", "startsIn": "1h"}]
RAIL = {"nics": 1, "locality": {"rail": "required"}}
FAST_LINKS = {"a": {"gpus": [gpu | {"nvlinkBandwidth": "300GB/s"} for gpu in BOX["gpus"]]}}
CLIQUES = {
    "sideLevels": ["clique"],
    "nodes": {name: {"topology": {"spine": name, "clique": "c0"}} for name in "ad"},
}
REQUIRED = [{"required": True}]


def asking(*requests, **role):
    return cluster(gang(**{"gpus": 0} | role, deviceRequests=requests), nodes=PARTITIONS)


def small(name="s", count=1):
    return {"name": name, "deviceClass": "small", "count": count}


BROKEN = {
    "whole": [
        (cluster(gang(replicas=4, minReplicas=2)), plan(g="a:0"), "w has 1 of its 2 pods"),
        (cluster(gang(replicas=3, on="a:0")), plan(g="- a:1"), "w has 2 of its 3 pods"),
        (cluster(gang(replicas=4, minReplicas=2, slices=PAIRS)), plan(g="a:0 a:1 a:2"), "w-2 has 1 of its 2"),
        (cluster(gang(on="a:0")), plan(g=""), "gets no pod"),
    ],
    "hold": [(cluster(gang(hold="its claim is missing")), plan(g="a:0"), "on hold: its claim is missing")],
    "maintenance": [
        (cluster(gang(), maintenance=[{"nodes": "a", "admits": {"team": "x"}}]), plan(g="a:0"), "a is under"),
        (cluster(gang(), maintenance=SOON), plan(g="a:0"), "states no duration"),
        (cluster(gang(duration="2h"), maintenance=SOON), plan(g="a:0"), "in 3600 s, and it runs for 7200 s"),
        (cluster(gang(preemptible=True), maintenance=[{"nodes": "a"}, *SOON]), plan(g="a:0"), "a is under"),
    ],
    "devices": [
        (cluster(gang(replicas=3, gpuShare=0.4)), plan(g="a:0 a:0 a:0"), "shares then sum to 1.2"),
        (cluster(gang("r", on="a:0"), gang(gpuShare=0.1)), plan(g="a:0"), "which r holds"),
        (cluster(gang("r", gpuShare=0.1, on="a:0"), gang()), plan(g="a:0"), "0 of a, which r holds"),
        (cluster(gang("r", 4, gpuShare=0.1, on="a a a a"), gang()), plan(g="a:0"), "hold 4 unnamed"),
        (cluster(gang(nics=1)), plan(g="a:0+x"), "no such NIC"),
        (cluster(gang(replicas=2, nics=1), nodes=NICS), plan(g="a:0+x a:1+x"), "x of a, which g holds"),
        (cluster(gang("r", nics=2, on="a:0"), gang(nics=1), nodes=NICS), plan(g="a:1+x"), "leaves 1 NICs"),
        (cluster(gang(minNvlinkBandwidth="600GB/s"), nodes=FAST_LINKS), plan(g="a:0"), "NVLink at 600 GB/s"),
        (asking(LARGE_OR_SMALL, small()), plan(g=answering({"mig/large": "r", "s": "p"})), "5 of its 4"),
        (cluster(gang(gpus=0)), plan(g=answering({"s": "p"})), "has no deviceRequests"),
    ],
    "locality": [
        (
            cluster(gang(nics=1, locality={"nic": "required"}), nodes=NICS),
            plan(g="a:0+y"),
            "none of its GPUs",
        ),
        (cluster(gang(gpus=2, minNvlinkBandwidth="1GB/s"), nodes=FAST_LINKS), plan(g="a:12"), "no NVLink"),
    ],
    "models": [
        (cluster(gang(replicas=2), nodes=H100_ON_B), plan(g="a:0 b:0"), "gets A100 and H100"),
        (cluster(gang(replicas=2, on="a:0"), nodes=H100_ON_B), plan(g="- b:0"), "holds A100, and gets H100"),
    ],
    "requests": [
        (asking(small()), plan(g="a"), "0 answers to s"),
        (asking(small()), plan(g=answering({"s": "r"})), "no eligible device"),
        (asking(small(count="all")), plan(g=answering({"s": "p"})), "1 devices, and needs 2"),
        (asking(small(), small("t")), plan(g=answering({"s": "p", "t": "p"})), "with p 2 times"),
        (asking(small()), plan(g=answering({"s": "p", "t": "q"})), "does not request"),
        (asking({"name": "s", "devices": ["1"]}, gpus=1), plan(g=answering({"s": "1"}, "a:0")), "its own"),
        (
            asking(small(count=2), deviceMatches=[{"attribute": "numa"}]),
            plan(g=answering({"s": "pq"})),
            "do not all have one numa",
        ),
    ],
    "rails": [
        (cluster(gang(replicas=2, **RAIL), nodes=NICS), plan(g="a:0+x b:0+y"), "rails 1, and w-0 on 0"),
        (cluster(gang(replicas=2, on="- a:0+x", **RAIL), nodes=NICS), plan(g="b:0+y"), "and w-1 on 0"),
    ],
    "levels": [
        (cluster(gang(replicas=2, topology=LEAF, on="a:0")), plan(g="- c:0"), "it spans 2 domains of leaf"),
        (cluster(gang(roles=[{"name": "w", "replicas": 2, "topology": LEAF}])), plan(g="a c"), "w spans"),
        (cluster(gang(replicas=2, topology={"required": "clique"}), **CLIQUES), plan(g="a:0 b:0"), "(b, c0)"),
    ],
    "slices": [(cluster(gang(replicas=2, slices=PAIRS, on="a:0")), plan(g="- c:0"), "w-0 to w-1 spans")],
    "patience": [
        (cluster(gang(replicas=2, topology={"preferred": "leaf", "patience": 9})), plan(g="a:0 c:0"), "one"),
        (cluster(gang(replicas=2), options={"patience": 9}), plan(g="a:0 b:0"), "has 2 excess hops"),
    ],
    "affinity": [
        (cluster(gang(launcher=True, affinity=REQUIRED)), plan(g="a:0 launcher@b"), "launcher and w spans"),
    ],
    "anti_affinity": [
        (cluster(gang(replicas=2, antiAffinity=REQUIRED)), plan(g="a:0 a:1"), "2 pods of w share the node a"),
        (cluster(gang(replicas=2, antiAffinity=REQUIRED, on="a:0")), plan(g="- a:1"), "2 pods of w"),
        (cluster(gang(launcher=True, antiAffinity=REQUIRED)), plan(g="a:0 launcher@a"), "2 roles"),
    ],
}

VALID = {
    "any whole slice is a minimum": (
        cluster(gang(replicas=4, minReplicas=2, slices=PAIRS)),
        plan(g="- - a:0 b:0"),
    ),
    "new pods may join either leaf of a split gang": (
        cluster(gang(replicas=4, topology=LEAF, on="a:0 c:0")),
        plan(g="- - b:0 c:1"),
    ),
    "a side level cuts across the tree": (
        cluster(gang(replicas=2, topology={"required": "clique"}), **CLIQUES),
        plan(g="a:0 d:0"),
    ),
    "a window admits the gangs that it is for": (
        cluster(gang(labels={"team": "x"}), maintenance=[{"nodes": "a", "admits": {"team": "x"}}]),
        plan(g="a:0"),
    ),
    "maintenance admits who ends in time or can be stopped": (
        cluster(gang(duration="1h"), gang("h", preemptible=True), maintenance=SOON),
        plan(g="a:0", h="a:1"),
    ),
    "shares fill a GPU": (cluster(gang("r", gpuShare=0.75, on="a:0"), gang(gpuShare=0.25)), plan(g="a:0")),
    "an NVSwitch links all": (
        cluster(gang(gpus=4, locality={"nvlink": "required"}), nodes={"a": {"nvswitch": True}}),
        plan(g="a:0123"),
    ),
    "models may mix": (cluster(gang(replicas=2, mixModels=True), nodes=H100_ON_B), plan(g="a:0 b:0")),
    "two partitions fit": (asking(LARGE_OR_SMALL, small()), plan(g=answering({"mig/small": "q", "s": "p"}))),
    "patience ends": (cluster(gang(replicas=2, waited=9), options={"patience": 9}), plan(g="a:0 b:0")),
    "patience asks no more than the empty cluster offers": (
        cluster(gang(replicas=2, resources={"cpu": 5}), options={"patience": 9}),
        plan(g="a:0 b:0"),
    ),
    "pods of one role may share when several roles keep apart": (
        cluster(gang(replicas=2, launcher=True, antiAffinity=REQUIRED)),
        plan(g="a:0 a:1 launcher@b"),
    ),
}
