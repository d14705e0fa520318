from prometheus_client.parser import text_string_to_metric_families

from closeknit.adapters.kubernetes import Settings
from closeknit.binder.journal.records import Intent
from closeknit.models import Pod
from deploy.local import objects
from tests.binder.filled_cache import QUICK, FilledCache, placed


def scraped(cluster, name):
    """By the values of its labels."""
    families = text_string_to_metric_families(cluster.metrics.answer("/metrics")[2].decode())
    samples = (one for family in families for one in family.samples if one.name == f"closeknit_{name}")
    return {" ".join(one.labels.values()): one.value for one in samples}


def test_each_gpu_is_in_one_state_and_each_waiting_gang_has_one_reason():
    """Of five nodes one is cordoned, one half used and one held. `wide` starves, and reserves leaf b."""
    options = QUICK.replace(starvation_after=600)
    cluster = FilledCache(2, 2, translation=Settings(options=options), evictions=100)
    [cordoned] = objects.node("c0", "c")
    wide = placed("wide", [None] * 2)
    for pod in wide:
        pod["spec"]["nodeSelector"] = {objects.LEAF: "b"}
    cluster.put(cordoned | {"spec": {"unschedulable": True}}, placed("small", ["b0"], gpus=4))
    cluster.put(wide, age=3600)
    cluster.put(placed("next", [None]), age=10)
    place = Pod(role="main", index=0, node="a0", gpus=tuple(f"gpu-{n}" for n in range(8)))
    victims = {"small-0": "default/next"}
    intent = Intent(gang="default/next", pods=(place,), uids=("next-0",), until=1e12, victims=victims)
    cluster.journal.intents = {intent.gang: intent}
    cluster.journal.evictions = ((cluster.now, 30),)
    cluster.overview()

    assert scraped(cluster, "gpus") == {"used": 4, "held": 8, "reserved": 12, "free": 8, "out_of_service": 8}
    assert {key: n for key, n in scraped(cluster, "waiting_gangs_by_reason").items() if n} == {
        "capacity": 1,
        "hold": 1,
    }
    assert scraped(cluster, "waiting_gangs") == {"": 2}
    oldest = scraped(cluster, "oldest_wait_seconds")
    assert oldest["capacity"] >= 3600 > oldest["hold"] >= 10 > oldest["quota"] == 0
    assert scraped(cluster, "eviction_budget_pods") == {"limit": 100, "left": 70}

    cluster.metrics.board.overview = None  # as on a standby
    assert (scraped(cluster, "gpus"), scraped(cluster, "waiting_gangs")) == ({}, {"": 0})


def test_a_queue_has_its_use_its_demand_and_its_quota():
    cluster = FilledCache(2)
    spec = {"weight": 1, "deserved": {objects.GPU: 8}}
    pods = placed("runs", ["a0"]) + placed("waits", [None] * 2)
    for pod in pods:
        pod["metadata"]["annotations"] = {"scheduling.volcano.sh/queue-name": "research"}
    cluster.put(objects.made("scheduling.volcano.sh/v1beta1", "Queue", "research", spec=spec), pods)
    cluster.overview()
    kinds = {"used": 8, "demand": 24, "fair_share": 16, "quota": 8}
    assert scraped(cluster, "queue_gpus") == {f"{kind} research": gpus for kind, gpus in kinds.items()}


def test_a_decision_is_noted_once_and_single_pods_push_out_no_gang():
    cluster = FilledCache(8)
    cluster.put(placed("gang", [None] * 2))
    cluster.overview()
    cluster.put(*(placed(f"single{n}", [None], gpus=0) for n in range(70)))
    cluster.remove("gang-0", "gang-1")
    cluster.overview()
    cluster.overview()
    noted = [one.gang for one in cluster.metrics.board.decisions()]
    assert (len(noted), len(set(noted)), noted[-1]) == (11, 11, "default/gang")
