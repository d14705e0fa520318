import pytest

from tests.adapters.kubernetes.builders import (
    BLOCK,
    HOST,
    RACK,
    from_files,
    gang,
    made,
    node,
    only,
    places,
    pod,
    racks,
    translated,
)

ZONE = "topology.kubernetes.io/zone"
TOPOLOGY_CONF = (
    "SwitchName=s0 Nodes=r0n0,r1n0\nSwitchName=s1 Nodes=R0N1,r1n1\nSwitchName=top Switches=s[0-1]\n"
)


def domains(round, level):
    found = {}
    for one in round.nodes:
        found.setdefault(one.topology.get(level), []).append(one.name)
    return sorted(" ".join(names) for domain, names in found.items() if domain)


@pytest.mark.parametrize(
    "levels",
    [
        ("fabric.topograph.run/tier-2", "fabric.topograph.run/tier-1", "fabric.topograph.run/tier-0"),
        ("network.topology.nvidia.com/spine", "network.topology.nvidia.com/leaf"),
        (ZONE, "cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock"),
        ("topology.k8s.aws/network-node-layer-1", "topology.k8s.aws/network-node-layer-2"),
        ("oci.oraclecloud.com/rdma.network_block_id", "oci.oraclecloud.com/rdma.local_block_id"),
        ("backend.coreweave.cloud/fabric", "backend.coreweave.cloud/leafgroup"),
        ("topology.nebius.com/tier-2", "topology.nebius.com/tier-1"),
        ("agentpool", "ib/torset"),
        ("topology.amd.com/rack",),
    ],
)
def test_provider_labels_are_found(levels):
    others = {"backend.coreweave.cloud/superpod": "", "nvidia.com/gpu.clique": "u.1"}
    round = translated(
        [node(name, labels=dict.fromkeys(reversed(levels), name) | others) for name in "ab"]
    ).round
    assert (round.levels, round.side_levels) == (levels, ("nvidia.com/gpu.clique",))


def test_a_topology_object_goes_before_provider_labels_and_given_levels_before_both():
    levels = [{"nodeLabel": RACK, "alias": "rack"}, {"nodeLabel": HOST}]
    topology = made("kai.scheduler/v1alpha1", "Topology", "t", spec={"levels": levels})
    round = translated(
        racks(2, 2), topology, gang("g", 2, annotations={"kai.scheduler/topology-required-placement": "rack"})
    ).round
    assert (round.levels, only(round).topology.required) == ((RACK,), RACK)
    assert from_files(racks(2, 2), topology, levels=[BLOCK, HOST]).levels == (BLOCK,)


def test_a_required_level_leaves_out_nodes_that_lack_it():
    in_a_rack = {"kueue.x-k8s.io/podset-required-topology": RACK}
    assert places(racks(1), node("bare"), pod("old", on="r0n0"), pod("p", annotations=in_a_rack)) == {}


def test_labels_that_gangs_name_become_levels_as_far_as_two_trees_go():
    def labels(n):
        return {RACK: f"r{n & 1}", "row": str(n & 2), "power": str(n & 4)}

    asking = [
        gang(key, 2, annotations={"kueue.x-k8s.io/podset-required-topology": key}) for key in ("power", "row")
    ]
    round = translated([node(f"n{n}", labels=labels(n)) for n in range(8)], asking).round
    assert (round.levels, round.side_levels) == ((RACK,), ("power",))
    assert [bool(one.hold and "row nest neither" in one.hold) for one in round.gangs] == [False, True]


def hypernode(name, tier, type="Node", **selector):
    return made(
        "topology.volcano.sh/v1alpha1",
        "HyperNode",
        name,
        spec={"tier": tier, "members": [{"type": type, "selector": selector}]},
    )


def test_hypernodes():
    found = translated(
        racks(2, 2, 1),
        node("a" * 60 + "!"),
        hypernode("s0", 1, regexMatch={"pattern": "0n"}),
        hypernode("s1", 1, labelMatch={"matchLabels": {RACK: "r1"}}),
        hypernode("s2", 1, labelMatch={}),
        hypernode("slow", 1, regexMatch={"pattern": "^(a+)+$"}),
        hypernode("bad", 1, regexMatch={"pattern": "("}),
        hypernode("up", 3, "HyperNode", exactMatch={"name": "s0"}),
        hypernode("loop", 3, "HyperNode", exactMatch={"name": "loop"}),
    )
    assert found.round.levels == ("tier3", "tier1")
    assert domains(found.round, "tier1") == domains(found.round, "tier3") == ["r0n0 r0n1", "r1n0 r1n1"]
    assert [warning.split()[1] for warning in found.warnings] == ["bad", "loop"]


def test_without_labels_neighbouring_addresses_are_close():
    last = {"a": 10, "b": 200, "c": 101, "d": 11, "e": 102, "f": 103}
    assert set(
        places([node(name, ip=f"10.0.0.{n}") for name, n in last.items()], gang("g", 3)).values()
    ) == set("cef")


def test_a_fabric_says_what_a_hop_is_and_labels_can_still_be_named():
    config = made("v1", "ConfigMap", "network", data={"topology.conf": TOPOLOGY_CONF})
    tier = gang("tier", 2, annotations={"volcano.sh/network-topology-highest-tier": "1"})
    rack = gang("rack", 2, annotations={"kueue.x-k8s.io/podset-required-topology": RACK})
    objects = racks(2, 2), tier, rack
    for round in (
        translated(*objects, config).round,
        from_files(*objects, config),
        from_files(*objects, conf=TOPOLOGY_CONF),
    ):
        leaf = round.levels[-1]
        assert domains(round, leaf) == ["r0n0 r1n0", "r0n1 r1n1"] and RACK in round.side_levels
        assert [one.topology.required for one in round.gangs] == [leaf, RACK]


def test_the_labels_and_hypernodes_of_a_rounds_nodes():
    round = "nodes: [{name: 'r0n[0-1]', labels: {row: a}}, {name: 'r1n[0-2]', labels: {row: b}}]"
    in_a_row = gang("g", 3, annotations={"kueue.x-k8s.io/podset-required-topology": "row"})
    merged = from_files(in_a_row, hypernode("s", 1, regexMatch={"pattern": "^r1"}), round=round)
    assert domains(merged, "row") == ["r0n0 r0n1", *domains(merged, "tier1")]


def test_a_round_can_give_a_cluster_its_levels():
    round = "levels: [leaf]\nnodes: [{name: 'r[0-1]n[0-1]', topology: {leaf: a}}]"
    asking = [
        gang(f"g{n}", 2, annotations={"kueue.x-k8s.io/podset-required-topology": key})
        for n, key in enumerate(["leaf", RACK])
    ]
    merged = from_files(racks(2, 2), asking, round=round)
    assert (merged.levels, merged.side_levels) == (("leaf",), (RACK,))
    assert [one.topology.required for one in merged.gangs] == ["leaf", RACK]
