from closeknit.adapters.kubernetes import AllocationResult
from closeknit.adapters.kubernetes.objects.kinds import DEVICE_CLASS, SLICE
from closeknit.binder.actuate.direct.allocations import Allocations
from closeknit.kube.cache import Cache


def allocations(**specs):
    cache = Cache(None)
    for name, (kind, spec) in specs.items():
        metadata = {"name": name, "uid": name, "resourceVersion": "1"}
        cache.observe(kind, {"kind": kind.name, "metadata": metadata, "spec": spec})
    return Allocations(cache)


def test_the_chosen_alternative_gets_its_tolerations_and_its_config_with_the_class_first():
    tolerations = [{"operator": "Exists"}]
    options = [{"name": "big", "deviceClassName": "big"}, {"name": "any", "deviceClassName": "gpu"}]
    options[1]["tolerations"] = tolerations
    config = [{"opaque": 1, "requests": ["gpu/big"]}, {"opaque": 2, "requests": ["gpu"]}, {"opaque": 3}]
    claim = {
        "spec": {"devices": {"requests": [{"name": "gpu", "firstAvailable": options}], "config": config}}
    }
    of = allocations(gpu=(DEVICE_CLASS, {"config": [{"opaque": 0}]})).of
    devices = of(claim, [AllocationResult("gpu/any", "d", "a0", "gpu-3")], "a0")["devices"]
    assert devices["results"] == [
        {"request": "gpu/any", "driver": "d", "pool": "a0", "device": "gpu-3", "tolerations": tolerations}
    ]
    sources = [(entry["opaque"], entry["source"]) for entry in devices["config"]]
    assert sources == [(0, "FromClass"), (2, "FromClaim"), (3, "FromClaim")]


def test_only_a_device_of_one_node_pins_a_claim_to_it():
    rack = {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["r1"]}]}
    slices = {"everywhere": {"allNodes": True}, "rack": {"nodeSelector": {"nodeSelectorTerms": [rack]}}}
    common = {"driver": "d", "devices": [{"name": "x"}]}
    of = allocations(**{n: (SLICE, common | s | {"pool": {"name": n}}) for n, s in slices.items()}).of
    claim = {"spec": {"devices": {"requests": [{"name": "r", "deviceClassName": "any"}]}}}

    def selector(*pools):
        return of(claim, [AllocationResult("r", "d", pool, "x") for pool in pools], "a0").get("nodeSelector")

    assert selector("everywhere") is None
    assert selector("everywhere", "rack") == {"nodeSelectorTerms": [rack]}
    assert selector("rack", "a0")["nodeSelectorTerms"][0]["matchFields"][0]["values"] == ["a0"]
