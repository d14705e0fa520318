import json
from pathlib import Path

import pytest

from closeknit import read
from closeknit.adapters.read import InputWarning
from tests.adapters.fabric.networks import domains

FIXTURES = Path(__file__).parents[3] / "fixtures" / "fabric" / "lldp"


def seeing(*neighbours):
    """As `lldpctl -f json` prints it. A name that begins with `gpu` is a host's."""
    interfaces = []
    for number, name in enumerate(neighbours):
        capability = {"type": "Station" if name.lower().startswith("gpu") else "Bridge", "enabled": True}
        chassis = {name: {"id": {"type": "mac", "value": "02:00:00:00:00:01"}, "capability": capability}}
        interfaces.append({f"eth{number}": {"chassis": chassis, "port": {"id": {"type": "ifname"}}}})
    return {"lldp": {"interface": interfaces[0] if len(interfaces) == 1 else interfaces}}


def outputs(**neighbours):
    return json.dumps({owner: seeing(*names.split()) for owner, names in neighbours.items()})


def test_files_named_after_hosts_give_leaves_and_skip_the_slow_port():
    round = read(*sorted(FIXTURES.iterdir()))
    assert (round.levels, round.boundary) == (("leaf",), None)
    assert [node.topology["leaf"] for node in round.nodes] == ["tor1", "tor1", "tor2", "tor2"]


def test_the_outputs_of_switches_add_the_tiers_above(read_texts):
    round = read_texts(f=outputs(t1="gpu1 gpu2 s1 s2", t2="gpu3 GPU4.lab s1 s2", gpu4="t2"))
    assert round.levels == ("spine", "leaf")
    assert domains(round, "leaf") == [["GPU4.lab", "gpu3"], ["gpu1", "gpu2"]]


def test_a_switch_over_several_racks_of_rails_does_not_join_them(read_texts):
    with pytest.warns(InputWarning, match='"store" span several leaves'):
        round = read_texts(f=outputs(gpu1="a1 a2 store", gpu2="a1 a2 store", gpu3="b1 b2 store", gpu4="b1"))
    assert domains(round, "leaf") == [["gpu1", "gpu2"], ["gpu3", "gpu4"]]


def test_json0(read_texts):
    chassis = [{"id": [{"type": "mac", "value": "02:00:00:00:00:01"}], "name": [{"value": "tor"}]}]
    text = json.dumps({"lldp": [{"interface": [{"name": "eth0", "chassis": chassis}]}]})
    (node,) = read_texts(**{"lldp-gpu1.json": text}).nodes
    assert (node.name, node.topology) == ("gpu1", {"leaf": "tor"})


def test_output_that_says_nothing_usable_is_refused(refusal):
    assert "does not say where it was taken" in refusal(**{"<stdin>": json.dumps(seeing("tor"))})
    assert refusal(gpu1='{"lldp": {}}').startswith("gpu1: shows no host on a switch port")
