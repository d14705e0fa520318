import random
from base64 import b64decode

import pytest
import yaml

from closeknit import InputError
from closeknit.adapters.core.syntax import documents
from closeknit.adapters.fabric import stored
from closeknit.adapters.fabric.wiring import Wiring, pair
from closeknit.adapters.kubernetes.nodes.network.configmap import KEY, PACKED_KEY, text_in
from closeknit.adapters.read import round_from
from closeknit.adapters.writers.fabric import write_wiring
from closeknit.discovery.publish import ACCEPT, publish
from closeknit.discovery.survey import survey
from closeknit.kube.client.fetching import get, list_all
from closeknit.kube.client.resources import CONFIG_MAPS, EVENTS
from closeknit.kube.client.writing import create, delete, patch
from tests.adapters.fabric.networks import domains, rail_optimised


def test_it_prints_the_fabric_and_says_which_latencies_are_estimates(fabric, tmp_path):
    fabric.cable(rail_optimised(racks=2, hosts=2, rails=2, spines=2))
    (tmp_path / "mine.yaml").write_text("latencies: {node: 300ns, leaf: 0.9us}")
    done = fabric.closeknit("discover", "--latencies", "mine.yaml")
    assert done.returncode == 0, done.stderr
    assert yaml.safe_load(done.stdout) == {
        "version": 1,
        "switches": [
            {"name": "rack1-rail[0-1]", "hosts": "gpu[01-02]"},
            {"name": "rack2-rail[0-1]", "hosts": "gpu[03-04]"},
            {"name": "spine[1-2]"},
        ],
        "links": [{"from": "rack1-rail[0-1],rack2-rail[0-1]", "to": "spine[1-2]"}],
        "latencies": {"node": "300ns", "leaf": "900ns", "spine": "300ns"},
        "estimated": ["spine"],
    }
    round = round_from([("f", done.stdout.encode())])
    assert domains(round, "leaf") == [["gpu01", "gpu02"], ["gpu03", "gpu04"]]
    assert round.level_costs == {"spine": 1, "leaf": 3, "node": 1}


def test_an_adapter_that_is_not_there_is_one_line(fabric):
    fabric.cable(rail_optimised(1, 1, 1, 1))
    done = fabric.closeknit("discover", "--adapter", "mlx5_9:1")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("error: ibnetdiscover -C mlx5_9 -P 1: failed with status")


@pytest.mark.parametrize(
    ("script", "seconds", "message"),
    [
        ("exec sleep 60", 0.1, r"did not finish in 0\.1 s"),
        ("true", 60, "is empty"),
        ("echo hello", 60, "ends before a record"),
    ],
)
def test_a_tool_that_hangs_or_says_nothing(tmp_path, monkeypatch, script, seconds, message):
    (tmp_path / "ibnetdiscover").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "ibnetdiscover").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(InputError, match=message):
        survey([], seconds)


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Stands in for the tools. Each port is cabled to the switch of its number, or cannot discover."""

    def tool(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def cable(*switches, layer="InfiniBand"):
        stat = ""
        for number, switch in enumerate(switches):
            stat += f"CA 'mlx5_{number}'\n\tPort 1:\n\t\tState: Active\n\t\tPort GUID: 0x00b{number}\n"
            stat += f"\t\tLink layer: {layer if number else 'InfiniBand'}\n"
            own = [at for at, other in enumerate(switches) if other == switch]
            lines = [f'Switch 8 "S-{switch}" # "leaf{switch}"']
            lines += [f'[{at + 1}] "H-a{at}"[1](b{at}) # "gpu01 mlx5_{at}"' for at in own]
            lines += [f'Ca 1 "H-a{at}" # "gpu01 mlx5_{at}"\n[1](b{at}) "S-{switch}"[{at + 1}]' for at in own]
            if switch:
                (tmp_path / f"mlx5_{number}").write_text("\n".join(lines) + "\n")
        (tmp_path / "stat").write_text(stat)
        tool("ibstat", f"cat {tmp_path}/stat")
        tool("ibnetdiscover", f"cat {tmp_path}/${{2:-mlx5_0}}")

    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return cable


def test_it_does_not_guess_which_subnet_is_that_of_the_gpus(node):
    node(1, 2, 2)
    with pytest.raises(InputError, match=r"on 2 subnets \(mlx5_0:1; mlx5_1:1, mlx5_2:1\). Name one port"):
        survey([], 60)
    assert survey(["mlx5_1:1"], 60).hosts == {"gpu01": ("leaf2",)}


@pytest.mark.parametrize(("second", "layer"), [(1, "InfiniBand"), (None, "InfiniBand"), (2, "Ethernet")])
def test_further_rails_virtual_functions_and_ethernet_need_no_choice(node, second, layer):
    node(1, second, layer=layer)
    assert survey([], 60).hosts == {"gpu01": ("leaf1",)}


def racks(count, switch="leaf"):
    hosts = {f"gpu{n}": (f"{switch}{n}",) for n in range(count)}
    return Wiring(hosts, {pair(own, "spine"): None for (own,) in hosts.values()})


@pytest.fixture
def topology(control_plane):
    api = control_plane.api

    class Topology:
        name = create(api, CONFIG_MAPS, {"metadata": {"namespace": "default", "generateName": "net-"}})[
            "metadata"
        ]["name"]

        def now(self):
            return get(api, CONFIG_MAPS, "default", self.name)

        def edit(self, change):
            patch(api, CONFIG_MAPS, self.now(), change)

        def publish(self, wiring, meanwhile=lambda: None):
            return publish(
                api, "default", self.name, lambda: (meanwhile(), (wiring, write_wiring(wiring)))[1], 0.8
            )

        def wiring(self):
            return stored.wiring_of(documents(text_in(self.now()))[0])

        def reasons(self):
            events, _ = list_all(
                api, EVENTS, "default", {"fieldSelector": f"involvedObject.name={self.name}"}
            )
            return [event["reason"] for event in events]

    made = Topology()
    yield made
    delete(api, CONFIG_MAPS, made.now())


def test_the_same_fabric_is_not_written_again(topology):
    topology.publish(racks(3))
    before = topology.now()
    assert "already has" in topology.publish(racks(3))
    assert (topology.now(), topology.reasons()) == (before, ["TopologyChanged"])


@pytest.mark.parametrize(
    ("found", "doubt"),
    [(racks(7), r'"gpu\[7-9\]" \(3 of the 10 hosts'), (racks(10, "storage"), "10 of the 11 switches")],
)
def test_a_much_smaller_or_another_fabric_needs_the_operators_word(topology, found, doubt):
    topology.publish(racks(10))
    with pytest.raises(InputError, match=doubt):
        topology.publish(found)
    assert (topology.wiring(), topology.reasons()[-1]) == (racks(10), "DiscoveryRefused")
    topology.edit({"metadata": {"annotations": {ACCEPT: "true"}}})
    topology.publish(found)
    assert topology.wiring() == found
    assert ACCEPT not in topology.now()["metadata"]["annotations"]


def test_a_few_missing_hosts_are_accepted(topology):
    topology.publish(racks(10))
    topology.publish(racks(8))
    assert topology.wiring() == racks(8)


def test_what_an_operator_wrote_meanwhile_is_kept(topology):
    theirs = {"data": {KEY: "switches: [{name: a, hosts: gpu0}]"}}
    with pytest.raises(InputError, match="content that discovery did not write"):
        topology.publish(racks(2), meanwhile=lambda: topology.edit(theirs))
    assert topology.now()["data"] == theirs["data"]


def hundred_thousand_gpus():
    """Eight rails in three tiers, with names that make no ranges, and one cable in fifty missing."""
    chance = random.Random(1)

    def switches(count):
        return [f"S-{chance.getrandbits(64):016x}" for _ in range(count)]

    hosts, links, cores = {}, [], [switches(32) for _ in range(32)]
    for _ in range(49):
        spines = [switches(8) for _ in range(8)]
        for rail in spines:
            links += [pair(spine, core) for spine in rail for core in chance.choice(cores)]
        for _ in range(8):
            leaves = switches(8)
            links += [pair(leaf, spine) for leaf, rail in zip(leaves, spines, strict=True) for spine in rail]
            for _ in range(32):
                name = f"gpu-{chance.getrandbits(48):012x}.hall.example.org"
                hosts[name] = tuple(sorted(leaf for leaf in leaves if chance.random() > 0.02))
    return Wiring(hosts, dict.fromkeys(link for link in links if chance.random() > 0.02))


def test_a_hundred_thousand_gpus_fit_a_config_map(topology):
    wiring = hundred_thousand_gpus()
    assert len(wiring.hosts) * 8 > 100_000
    topology.publish(racks(1))
    topology.edit({"metadata": {"annotations": {ACCEPT: "true"}}})
    topology.publish(wiring)
    assert "data" not in topology.now()
    assert len(b64decode(topology.now()["binaryData"][PACKED_KEY])) < 2**19
    assert topology.wiring() == wiring
