from hypothesis import given, settings
from hypothesis.strategies import dictionaries, fixed_dictionaries, integers, lists, sampled_from

from closeknit.check import Verifier
from closeknit.models import Plan
from tests.check.samples import H100_ON_B, LARGE_OR_SMALL, NICS, PARTITIONS, cluster, gang, queue

EVERYTHING = {
    "replicas": 4,
    "minReplicas": 2,
    "nics": 1,
    "gpuMemory": "1Gi",
    "locality": {"nic": "required", "rail": "required"},
    "slices": [{"size": 2, "required": "leaf"}],
    "deviceRequests": [LARGE_OR_SMALL],
    "deviceMatches": [{"attribute": "numa"}],
    "topology": {"patience": 9, "balance": True, "exclusive": "node"},
    "affinity": [{}, {"selector": {}, "required": True}],
    "antiAffinity": [{"required": True}, {"selector": {}}],
    "spread": [{"selector": {}, "level": "leaf"}],
    "throughput": {"A100": 1},
    "launcher": True,
}
JUDGE = Verifier(
    cluster(
        gang("waits", queue="q", **EVERYTHING),
        gang("runs", on="a b launcher@d", preemptible=True, movable=True, **EVERYTHING),
        gang("overdue", on="c z", waited=600, gpus=2, queue="q", **EVERYTHING),
        nodes={"a": NICS["a"] | PARTITIONS["a"], "d": {"machine": None}} | H100_ON_B,
        queues=[queue("q", quota={"A100": 2}, limit=4)],
        reservations=[{"gang": "waits", "nodes": "a"}],
    )
)

GANGS = sampled_from(["waits", "runs", "overdue", "nobody"])
DEVICES = lists(sampled_from("01xp?"), max_size=2)
POD = {
    "role": sampled_from(["w", "launcher", "chief"]),
    "index": integers(0, 4),
    "node": sampled_from("abdz"),
    "gpus": DEVICES,
    "nics": DEVICES,
    "devices": dictionaries(sampled_from(["mig", "mig/small", "mig/large"]), DEVICES, max_size=2),
}
PLACEMENT = {"gang": GANGS, "pods": lists(fixed_dictionaries(POD), max_size=4)}
EVICTION = PLACEMENT | {"for": GANGS, "action": sampled_from(["move", "preempt"])}


@settings(max_examples=100)
@given(lists(fixed_dictionaries(PLACEMENT), max_size=3), lists(fixed_dictionaries(EVICTION), max_size=3))
def test_no_plan_raises(placements, evictions):
    verdict = JUDGE.verify(Plan.parse({"placements": placements, "evictions": evictions}))
    assert all(violation.message for violation in verdict.violations)
