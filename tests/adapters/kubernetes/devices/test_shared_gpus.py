import json

import pytest

from closeknit.adapters.core.source import InputWarning
from closeknit.adapters.kubernetes import Settings
from tests.adapters.kubernetes.builders import (
    GPU,
    NOW,
    from_files,
    gang,
    holds,
    made,
    node,
    only,
    places,
    pod,
    snapshot_of,
    solved,
    translated,
)

MEMORY, CORES = "nvidia.com/gpumem", "nvidia.com/gpucores"
A10 = {"nvidia.com/gpu.memory": "24000"}


def started(*objects):
    """The GPUs of each pod that starts, such as `n/gpu-0`. Every running pod fits where it is."""
    found = translated(*objects, live=False)
    return {
        found.pod(one.gang, placed.role, placed.index).name: f"{placed.node}/{'+'.join(placed.gpus)}"
        for one in solved(found.round).placements
        for placed in one.pods
    }


def fraction(name, part, on=None, card=None, **notes):
    labels = {"runai-gpu-group": card} if card else {}
    return pod(name, 0, on, labels, {"gpu-fraction": str(part)} | notes)


def by_memory(name, mebibytes, on=None):
    return pod(name, 0, on, annotations={"gpu-memory": str(mebibytes)})


def hami(name, *sizes, slots=10, spelled=None):
    cards = "".join(f"GPU-{n},{slots},{size},100,NVIDIA-A10,0,true:" for n, size in enumerate(sizes))
    raw = node(name, slots * len(sizes))
    raw["metadata"]["annotations"] = {"hami.io/node-nvidia-register": spelled or cards}
    return raw


def koordinator(name, gpus):
    parts = {f"koordinator.sh/gpu{end}": str(100 * gpus) for end in ("", "-core", "-memory-ratio")}
    return node(name, gpus, allocatable=parts | {"koordinator.sh/gpu-memory": f"{16 * gpus}Gi"})


def sliced(name, cards, replicas, strategy="time-slicing", resource=GPU):
    labels = {f"{GPU}.count": str(cards), f"{GPU}.replicas": str(replicas)}
    labels[f"{GPU}.sharing-strategy"] = strategy
    return node(name, 0, labels, allocatable={resource: str(cards * replicas), "pods": "250"})


def test_a_fraction_joins_the_card_of_a_running_one_that_leaves_it_room():
    running = node("n", 1), fraction("old", 0.1, "n", "card-a")
    assert started(running[0], running[1], fraction("new", 0.9)) == {"new": "n/gpu-0"}
    assert started(*running, fraction("new", 0.91)) == started(*running, pod("whole", 1)) == {}


def test_running_fractions_are_on_the_cards_that_their_groups_name():
    def running(second):
        return node("n", 2), fraction("a", 0.4, "n", "x"), fraction("b", 0.4, "n", second)

    assert started(*running("x"), pod("whole", 1)) == {"whole": "n/gpu-0"}
    assert started(*running("y"), pod("whole", 1)) == started(*running("y"), fraction("big", 0.7)) == {}


def test_a_reservation_pod_and_its_fractions_hold_one_card():
    holder = pod("holder", 1, "n", {"app": "kai-resource-reservation", "runai-gpu-group": "x"})
    waiting = pod("p", 1), pod("q", 1)
    assert len(started(node("n", 2), holder, fraction("half", 0.5, "n", "x"), *waiting)) == 1
    assert len(started(node("n", 2), holder, *waiting)) == 1


@pytest.mark.parametrize(("limit", "wanted"), [(1, {}), (1.2, {"pair": "n/gpu-0+gpu-1"})])
def test_a_fraction_of_two_cards_counts_twice(limit, wanted):
    queue = made("scheduling.run.ai/v2", "Queue", "q", spec={"resources": {"gpu": {"limit": limit}}})
    pair = fraction("pair", 0.6, **{"gpu-fraction-num-devices": "2"})
    pair["metadata"]["labels"] = {"kai.scheduler/queue": "q"}
    assert started(node("n", 2), queue, pair) == wanted


@pytest.mark.parametrize(("mebibytes", "fit"), [(10_000, 2), (8000, 3), (8001, 2), (24_001, 0)])
def test_gpu_memory_is_a_part_of_the_card(mebibytes, fit):
    assert len(started(node("n", 1, A10), [by_memory(f"p{n}", mebibytes) for n in range(4)])) == fit


def test_gpu_memory_is_a_smaller_part_of_a_larger_card():
    nodes = node("small", 1, A10), node("large", 1, {"nvidia.com/gpu.memory": "80000"})
    placed = started(
        *nodes, by_memory("old", 20_000, "large"), [by_memory(f"p{n}", 20_000) for n in range(5)]
    )
    assert sorted(placed.values()) == ["large/gpu-0"] * 3 + ["small/gpu-0"]


def test_a_fraction_keeps_to_gpus_that_kai_can_share():
    other = node("amd", 0, allocatable={"amd.com/gpu": "8"})
    assert started(other, node("n", 1), fraction("p", 0.6), fraction("q", 0.6)) == {"p": "n/gpu-0"}


@pytest.mark.parametrize(
    ("asking", "cause"),
    [
        (by_memory("p", 100), "no node has a GPU that can give its gpu-memory, by the label"),
        (by_memory("p", "1Gi"), "gpu-memory"),
        (fraction("p", 1.5), 'above 0 and at most 1, not "1.5"'),
        (fraction("p", "nan"), "above 0 and at most 1"),
        (fraction("p", 0.5, **{"gpu-memory": "100"}), "gpu-fraction cannot go with gpu-memory"),
        (pod("p", 1, annotations={"gpu-fraction": "0.5"}), "cannot go with whole GPUs"),
        (pod("p", 1, requests={MEMORY: 100}), "by hami.io/node-nvidia-register"),
        (pod("p", 0, requests={"koordinator.sh/gpu": 150}), "must be whole hundreds"),
    ],
)
def test_a_share_that_cannot_be_given_says_why(asking, cause):
    assert cause in holds(node("n"), asking, live=False)["default/p"]


@pytest.mark.parametrize(
    ("asked", "fit"),
    [
        ({MEMORY: 9000}, 2),
        ({f"{MEMORY}-percentage": 30}, 3),
        ({MEMORY: 100, CORES: 40}, 2),
        ({MEMORY: 100, CORES: 100}, 1),
        ({MEMORY: 100}, 4),
        ({CORES: 10}, 1),
        ({}, 1),
    ],
)
def test_hami_counts_a_card_s_memory_cores_and_slots(asked, fit):
    pods = [pod(f"p{n}", 1, requests=asked) for n in range(5)]
    assert len(started(hami("n", 24_000, slots=4), pods)) == fit


def test_hami_s_slots_are_not_gpus():
    assert started(hami("n", 24_000), pod("p", 2)) == {}
    assert started(hami("n", 24_000), pod("p", 2, requests={MEMORY: 100})) == {}
    assert started(hami("n", 24_000, 24_000), pod("p", 2)) == {"p": "n/gpu-0+gpu-1"}


def test_hami_s_running_pods_are_on_the_cards_that_it_gave_them():
    card = {"count": 10, "devmem": 24_000, "devcore": 100, "type": "A10", "health": True}
    cards = [card | {"id": "GPU-0"}, card | {"id": "GPU-1"}, card | {"id": "GPU-2", "health": False}]
    given = {"hami.io/vgpu-devices-allocated": "GPU-0,NVIDIA,10000,0:;"}
    old = [pod(name, 1, "n", annotations=given, requests={MEMORY: 10_000}) for name in "ab"]
    new = [pod(f"p{size}", 1, requests={MEMORY: size}) for size in (4000, 24_000, 24_001)]
    assert started(hami("n", 1, 1, 1, spelled=json.dumps(cards)), old, new) == {
        "p4000": "n/gpu-0",
        "p24000": "n/gpu-1",
    }


def test_a_node_whose_cards_cannot_be_read_takes_no_pods():
    found = translated(hami("n", 1, spelled="GPU-0,10"), pod("p", 1), live=False)
    assert "is no list of cards" in found.warnings[0] and not solved(found.round).placements


def test_koordinator_counts_hundredths():
    one_more = pod("one-more", 0, requests={"koordinator.sh/gpu": 100})
    assert len(started(koordinator("n", 8), pod("eight", 8), one_more)) == 1
    assert len(started(koordinator("n", 8), pod("seven", 7), one_more)) == 2
    for asked, fit in (("gpu", 60), 2), (("gpu", 200), 1), (("gpu-memory", "6Gi"), 4):
        pods = [pod(f"p{n}", 0, requests={f"koordinator.sh/{asked[0]}": asked[1]}) for n in range(6)]
        assert len(started(koordinator("n", 2), pods)) == fit


def test_every_replica_takes_a_pod_and_counts_as_a_part_of_its_gpu():
    round = from_files(sliced("n", 8, 20), gang("g", 161, minimum=1, gpus=1))
    assert only(round).roles[0].milli_gpus == 50
    assert len(solved(round).placements[0].pods) == 160


def test_more_gpus_than_a_node_may_have_are_named():
    with pytest.warns(InputWarning, match="160 nvidia.com/gpu, of which the limit of 128 are used"):
        from_files(node("n", 160))


@pytest.mark.parametrize("live", [False, True])
def test_running_pods_take_replicas_and_whole_gpus_come_first(live):
    cluster = sliced("s", 1, 3), node("w", 2), pod("a", 1, "s"), pod("b", 1, "s"), pod("c", 1, "w")
    assert places(*cluster, pod("p", 1), live=live) == {"p": "w"}
    assert sorted(places(*cluster, [pod(name, 1) for name in "pqr"], live=live).values()) == ["s", "w"]


def test_renamed_replicas_and_mps():
    shared = pod("p", 0, requests={f"{GPU}.shared": 1})
    assert places(sliced("n", 1, 2, resource=f"{GPU}.shared"), shared, pod("whole", 1)) == {"p": "n"}
    assert places(sliced("n", 2, 2), pod("p", 2)) == {"p": "n"}
    assert places(sliced("n", 2, 2, "mps"), pod("p", 2)) == {}


@pytest.mark.parametrize(
    ("host", "asking", "scheduler"),
    [
        (node("n"), fraction("p", 0.5), "KAI"),
        (node("n", labels=A10), by_memory("p", 100), "KAI"),
        (hami("n", 24_000), pod("p", 1, requests={MEMORY: 100}), "HAMi"),
        (hami("n", 24_000), pod("p", 1), "HAMi"),
        (koordinator("n", 1), pod("p", 0, requests={"koordinator.sh/gpu": 50}), "Koordinator"),
        (node("n"), pod("p", 0, requests={"volcano.sh/vgpu-number": 1}), "Volcano"),
        (node("n"), pod("p", 1, requests={"aliyun.com/gpu-mem": 1}), "gpushare"),
    ],
)
def test_the_binder_leaves_a_share_to_the_scheduler_that_can_give_it(host, asking, scheduler):
    assert f"only by {scheduler}'s own scheduler" in holds(host, asking)["default/p"]


def test_the_binder_keeps_off_hami_s_cards_and_counts_the_shares_of_others():
    cluster = hami("h", 24_000), node("n", 2), fraction("a", 0.3, "n", "x"), fraction("b", 0.3, "n", "x")
    assert list(places(*cluster, pod("p", 1), pod("q", 1)).values()) == ["n"]


def test_a_snapshot_follows_shares_as_they_come_and_go():
    objects, settings = [node("n", 2), node("m", 2), pod("x", 1, "n"), pod("y", 1, "m")], Settings()
    snapshot = snapshot_of(objects)
    steps = sliced("m", 2, 2), pod("p", 1), pod("z", 1, "n"), pod("w", 1, "m"), fraction("f", 0.5, "n", "c")
    for raw in (*steps, node("n", 8), node("m", 4)):
        snapshot.translate(NOW, settings)
        snapshot.put(raw)
        objects.append(raw)
        kept, fresh = snapshot.translate(NOW, settings).round, translated(objects).round
        assert [(one.name, one.placement, one.roles[0].milli_gpus) for one in kept.gangs] == [
            (one.name, one.placement, one.roles[0].milli_gpus) for one in fresh.gangs
        ]


def test_running_pods_fit_a_node_that_has_lost_some_replicas():
    host = sliced("n", 2, 4)
    host["status"]["allocatable"][GPU] = "5"
    running = [pod(f"old-{n}", 1, "n") for n in range(4)]
    assert places(host, running, pod("p", 1), pod("q", 1)) == {"p": "n"}


def test_running_fractions_that_name_no_card_are_packed_if_they_fit_no_other_way():
    running = [fraction(f"old-{n}", part, "n") for n, part in enumerate((0.5, 0.5, 0.3, 0.3, 0.3))]
    assert started(node("n", 2), running, fraction("p", 0.1)) == {"p": "n/gpu-1"}


def test_the_manifests_of_a_plan_keep_their_cards():
    planned = [fraction(name, 0.5, "n", **{"closeknit.io/gpus": "gpu-0"}) for name in "ab"]
    assert started(node("n", 2), planned, pod("whole", 1)) == {"whole": "n/gpu-1"}


@pytest.mark.parametrize(
    ("host", "asked", "limited", "limit"),
    [
        (sliced("n", 1, 8), {GPU: 1}, GPU, 3),
        (sliced("n", 1, 8, resource=f"{GPU}.shared"), {f"{GPU}.shared": 1}, f"{GPU}.shared", 3),
        (hami("n", 24_000), {GPU: 1, MEMORY: 1000}, GPU, 3),
        (hami("n", 24_000), {GPU: 1, MEMORY: 1000}, MEMORY, 3000),
    ],
)
def test_a_queue_counts_what_its_pods_ask_for(host, asked, limited, limit):
    queue = made("scheduling.volcano.sh/v1beta1", "Queue", "q", spec={"capability": {limited: limit}})
    marks = {"annotations": {"scheduling.volcano.sh/queue-name": "q"}, "requests": asked}
    pods = pod("old", 0, "n", **marks), [pod(f"p{n}", 0, **marks) for n in range(5)]
    assert len(started(host, queue, *pods)) == 2
