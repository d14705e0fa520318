import pytest

from closeknit.adapters.kubernetes.objects.node_terms import PREFERRED, REQUIRED
from closeknit.adapters.kubernetes.objects.steering import (
    GATE,
    as_scheduled,
    is_firmly_pinned,
    is_steered,
    pinned_to,
    pinning,
)

ZONES = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]} for zone in "ab"]
NOT_N9 = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n9"]}]}


def gated(**spec):
    return {"metadata": {"name": "p", "uid": "u"}, "spec": {"schedulingGates": [{"name": GATE}], **spec}}


def merged(value, patch):
    if not isinstance(patch, dict):
        return patch
    both = (value or {}) | {key: merged((value or {}).get(key), inner) for key, inner in patch.items()}
    return {key: inner for key, inner in both.items() if inner is not None}


@pytest.mark.parametrize("is_firm", [True, False])
@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [*ZONES, NOT_N9]}}}},
        {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": ZONES[0]}]}}},
        {"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}},
    ],
)
def test_a_pinned_pod_reads_as_its_owner_wrote_it_and_as_bound(spec, is_firm):
    pinned = merged(pod := gated(**spec), pinning(pod, "n1", is_firm))
    assert (pinned_to(pinned), is_firmly_pinned(pinned)) == ("n1", is_firm)
    assert as_scheduled(pinned)["spec"] == as_scheduled(pod)["spec"] | {"nodeName": "n1"}


def test_a_firm_pin_narrows_every_term():
    pod = gated(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": ZONES}}})
    terms = pinning(pod, "n1", True)["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    assert [term["matchFields"][0]["values"] for term in terms] == [["n1"], ["n1"]]


def test_a_copy_of_a_pinned_pod_is_not_ours():
    pinned = merged(pod := gated(), pinning(pod, "n1", True))
    assert is_steered(pinned) and not is_steered(merged(pinned, {"metadata": {"uid": "other"}}))
