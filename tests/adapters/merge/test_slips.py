import pytest

from closeknit import solve
from closeknit.adapters.read import InputWarning

T4 = "nodes: [{name: n, resources: {memory: 16Gi}, gpus: {count: 1, memory: 16Gi, nvlinkBandwidth: 50GB/s}}]"
GANG = "gangs: [{{name: g, roles: [{{name: w, gpus: 1, {}}}]}}]".format


def test_gpu_memory_needs_a_unit(refusal):
    message = refusal(a=T4, b=GANG("gpuMemory: 80"))
    assert message.startswith("b:1: gangs[0].roles[0].gpuMemory: 80 may be bytes, or a size with its unit")


@pytest.mark.parametrize(("gibibytes", "placed"), [(16, 1), (80, 0)])
def test_true_counts_of_bytes_are_read(read_texts, gibibytes, placed):
    size = gibibytes * 2**30
    round = read_texts(a=T4, b=GANG(f"gpuMemory: {size}, resources: {{memory: {size}}}"))
    assert len(solve(round).placements) == placed


@pytest.mark.parametrize("asks", ["resources: {memory: 80}", "minNvlinkBandwidth: 80"])
def test_a_bare_number_beside_a_unit_keeps_its_gang_waiting(read_texts, asks):
    with pytest.warns(InputWarning, match="gang g: .* of 80 may be bytes"):
        round = read_texts(a=T4, b=GANG(asks))
    assert "Give it a unit" in solve(round).unplaced[0].message


def test_bare_numbers_on_both_sides_compare(read_texts):
    nodes = "nodes: [{name: n, gpus: 1, resources: {memory: 512}}]"
    assert solve(read_texts(a=nodes, b=GANG("resources: {memory: 80}"))).placements
    with pytest.warns(InputWarning, match="a machine's memory has no unit"):
        assert solve(read_texts(a=nodes, b=GANG("resources: {memory: 80Gi}"))).unplaced


def test_to_kubernetes_a_bare_number_is_bytes(read_texts):
    containers = "[{name: c, resources: {requests: {memory: 80}}}]"
    pod = f"{{apiVersion: v1, kind: Pod, metadata: {{name: p}}, spec: {{containers: {containers}}}}}"
    assert solve(read_texts(a=T4, b=pod)).placements
