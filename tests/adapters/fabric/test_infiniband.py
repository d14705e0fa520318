import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from closeknit import InputError, read
from closeknit.adapters.core.decode import decode
from closeknit.adapters.fabric.infiniband import subnet_of
from closeknit.adapters.fabric.subnet import host_of, is_aggregation
from closeknit.adapters.read import InputWarning
from tests.adapters.fabric.networks import domains

FIXTURES = Path(__file__).parents[3] / "fixtures" / "fabric"
FORMS = ["ibnetdiscover.txt", "ibnetdiscover-p.txt", "iblinkinfo.txt", "iblinkinfo-l.txt"]
RACKS = [["gpu01", "gpu02", "gpu03"], ["gpu04", "gpu05", "gpu06", "storage1"]]

pytestmark = pytest.mark.filterwarnings("ignore:.*bear no host's name")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_a_leaf_for_the_rails_of_a_rack(form):
    round = read(FIXTURES / form)
    assert (round.levels, round.boundary, domains(round, "leaf")) == (("spine", "leaf"), None, RACKS)
    assert round.nodes[0].topology == {"spine": "spine1+1", "leaf": "rack1-rail0+1"}


SAVED = {
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "a mark": lambda text: text.encode("utf-8-sig"),
    "spaces": lambda text: text.expandtabs(4),
    "a web page": lambda text: text.expandtabs().replace(" ", "\xa0"),
    "indented": lambda text: re.sub(r"(?m)^", "    ", text),
    "colours": lambda text: text.replace("gpu01", "\x1b[01;31m\x1b[Kgpu01\x1b[m\x1b[K"),
    "prompts": lambda text: f"[root@head ~]# ibnetdiscover\n{text}[root@head ~]# ",
    "a complaint": lambda text: f"ibwarn: [4711] mad_rpc: _do_madrpc failed; dport (DR path 0,1)\n{text}",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_reads_the_same(read_texts, form, saved):
    assert read_texts(f=SAVED[saved]((FIXTURES / form).read_text())) == read(FIXTURES / form)


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_off_file_is_never_taken_in_silence_for_a_smaller_fabric(read_texts, recwarn, form):
    text, whole = (FIXTURES / form).read_text(), read(FIXTURES / form)
    for end in range(300, len(text), 37):
        recwarn.clear()
        try:
            assert read_texts(dump=text[:end]) == whole or any(
                "cut off" in str(one.message) for one in recwarn
            ), end
        except InputError as error:
            assert error.file == "dump"


@pytest.mark.parametrize(
    ("description", "host"),
    [
        ("gpu01 mlx5_0", "gpu01"),
        ("GPU01.lab.example HCA-1", "GPU01.lab.example"),
        ("MT4129 ConnectX7   Mellanox Technologies", None),
        ("localhost.localdomain HCA-1", None),
        ("HCA-1", None),
        ("n[1-9] mlx5_0", None),
        ("", None),
    ],
)
def test_the_host_of_an_adapter(description, host):
    assert host_of(description) == host


def test_unnamed_adapters_are_counted_in_a_warning(read_texts):
    text = (
        (FIXTURES / "ibnetdiscover.txt").read_text().replace("storage1 HCA-1", "MT4123 Mellanox Technologies")
    )
    with pytest.warns(InputWarning, match="1 of the 12 adapters bear no host's name"):
        assert len(read_texts(f=text).nodes) == 6


def test_a_subnet_for_each_rail_is_one_network(read_texts):
    one = (FIXTURES / "ibnetdiscover.txt").read_text()
    other = one.replace("-00000000002", "-00000000003").replace("rack", "other").replace("spine", "top")
    round = read_texts(one=one, other=other)
    assert (round.levels, domains(round, "leaf")) == (("spine", "leaf"), RACKS)


def histogram(values):
    return Counter(map(str, values))


@pytest.mark.parametrize(
    "site", ["dgx-ndr-4rail.ib", "dgx-ndr-4rail.replayed", "ufm-lab", "error-line", "avakas", "plafrim"]
)
def test_real_fabrics(shared, site):
    (path,) = (shared / "data" / "infiniband").glob(f"{site}*")
    facts = json.loads((path.parent / "expected.json").read_text())[path.name]
    subnet = subnet_of([decode(path.name, path.read_bytes())])
    adapters = {port: text for port, text in subnet.adapters.items() if not is_aggregation(text)}
    switches_of = defaultdict(list)
    for (switch, _), adapter in adapters.items():
        switches_of[host_of(adapter)].append(switch)
    loops = sum(one == other for (one, _), (other, _) in subnet.cables)
    assert len(switches_of.pop(None, ())) == facts["unnamed_adapters"] + facts["default_hostname_adapters"]
    assert (len(subnet.switches), len(adapters)) == (facts["switches"], facts["adapter_links"])
    assert (len(subnet.cables) - loops, loops) == (facts["switch_links"], facts["switch_loopback_cables"])
    assert histogram(map(len, switches_of.values())) == facts["ports_per_host"]
    for host, leaves in (facts.get("host_leaves") or facts["sample_host_leaves"]).items():
        assert sorted(subnet.switches[switch] for switch in set(switches_of[host])) == leaves

    sizes = sorted(map(len, domains(read(path), "leaf")), reverse=True)
    assert sizes == [hosts for hosts, _ in facts["leaf_groups"]]
    assert not site.startswith("dgx") or sizes == [18, 18, 17, 16, 15, 15, 11, 10]


def test_a_real_dump_with_no_switch_is_refused(shared):
    with pytest.raises(InputError, match=r"no-switch\.ibnetdiscover\.txt: shows no switch"):
        read(shared / "data" / "infiniband" / "dgx-gb200-no-switch.ibnetdiscover.txt")
