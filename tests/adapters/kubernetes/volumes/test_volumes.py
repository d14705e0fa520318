"""Where volumes let several pods go. tests/scheduler compares each single pod with kube-scheduler."""

from collections import Counter

import pytest

from tests.adapters.kubernetes.builders import (
    NOW,
    Settings,
    ago,
    from_files,
    gang,
    holds,
    made,
    node,
    places,
    pod,
    snapshot_of,
    solved,
)
from tests.adapters.kubernetes.storage import (
    DRIVER,
    STORAGE,
    ZONE,
    bound,
    capacity,
    claim,
    csi_node,
    mounting,
    storage_class,
    volume,
)

NODES = [node("a", labels={ZONE: "east"}), node("b", labels={ZONE: "west"})]
LOCAL, ONE_POD = storage_class("local"), "ReadWriteOncePod"


def user(name, *claims, **fields):
    return pod(name, 1, volumes=mounting(*claims or [name]), **fields)


def test_a_claim_for_one_pod_is_free_once_its_holder_has_ended():
    cluster = NODES, bound("data", ONE_POD), user("new", "data")
    leaving = user("old", "data", on="a", metadata={"deletionTimestamp": ago(1)})
    for old in user("old", "data", on="a"), leaving:
        assert f"pod old uses its {ONE_POD} claim data" in holds(*cluster, old)["default/new"]
    assert places(*cluster, user("old", "data", on="a", status={"phase": "Failed"})).keys() == {"new"}


def test_of_those_that_wait_for_a_claim_for_one_pod_the_most_urgent_that_fits_gets_it():
    rivals = [user("low", "data"), user("high", "data", priority=5)]
    unfit = user("unfit", "data", priority=9, nodeSelector={ZONE: "north"})
    assert places(NODES, bound("data", ONE_POD), rivals, unfit).keys() == {"high"}
    pair = gang("pair", 2, volumes=mounting("data"))
    assert f"share the {ONE_POD} claim data" in holds(NODES, bound("data", ONE_POD), pair)["default/pair"]


def test_manifests_without_a_status_count_as_bound():
    objects = volume("v", of="", labels={ZONE: "west"}), claim("p", "", volumeName="v"), user("p")
    assert [one.pods[0].node for one in solved(from_files(NODES, *objects)).placements] == ["b"]
    assert "not bound to v yet" in holds(NODES, *objects)["default/p"]


@pytest.mark.parametrize(
    ("labels", "nodes"),
    [
        ({ZONE: "west"}, {"b"}),
        ({ZONE: "north"}, set()),
        ({ZONE: "north__west"}, {"b"}),
        ({"failure-domain.beta.kubernetes.io/zone": "west"}, {"b"}),
    ],
)
def test_a_volume_keeps_its_pod_in_the_zone_of_its_label(labels, nodes):
    assert set(places(NODES, bound("p", labels=labels), user("p")).values()) == nodes


def test_a_node_attaches_no_more_than_its_limit_and_a_shared_volume_counts_once():
    limits = [csi_node("a", 2), csi_node("b", 1)]
    old = [bound("old"), user("old", on="a"), user("also", "old", on="a")]
    fresh = [[bound(name), user(name)] for name in "pqr"]
    assert Counter(places(NODES, limits, old, fresh).values()) == {"a": 1, "b": 1}
    sharing = [user(name, "old") for name in "pqr"]
    assert list(places(NODES[0], csi_node("a", 1), old, sharing).values()) == ["a"] * 3


def test_no_local_volume_serves_two_claims():
    """Only b's volume holds a large claim, so the small one must take a's."""
    stock = [volume("small", "a"), volume("large", "b", size=9)]
    users = [[claim(name, size=size), user(name)] for name, size in (("p", 1), ("q", 5))]
    assert places(NODES, LOCAL, stock, users) == {"p": "a", "q": "b"}
    assert len(places(NODES, LOCAL, stock, users, claim("r"), user("r"))) == 2


def test_no_volume_of_a_zone_serves_two_claims():
    cluster = *NODES, node("c", labels={ZONE: "west"}), LOCAL, volume("v", "west", ZONE)
    users = [[claim(name), user(name)] for name in "pq"]
    assert places(*cluster, users) in ({"p": "b"}, {"p": "c"})
    assert "has no free volume" in holds(*cluster, users)["default/q"]


def test_the_pods_of_a_gang_that_share_a_local_volume_share_its_node():
    pair = gang("pair", 2, gpus=4, volumes=mounting("data"))
    assert places(NODES, LOCAL, volume("v", "b"), claim("data"), pair) == {"pair-0": "b", "pair-1": "b"}


def test_a_volume_is_made_only_where_its_driver_has_capacity():
    driver = made(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": True})
    cluster = NODES, driver, storage_class("made", DRIVER), capacity("east", 1, "made"), user("p")
    assert "has no capacity" in holds(*cluster, claim("p", "made", 5))["default/p"]
    assert places(*cluster, claim("p", "made", 5), capacity("west", 5, "made")) == {"p": "b"}


def test_a_selected_node_must_still_suit_the_class():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["west"]}]}]
    cluster = NODES, storage_class("made", DRIVER, allowedTopologies=allowed), user("p")
    for selected, placed in ("a", {}), ("b", {"p": "b"}):
        marks = {"volume.kubernetes.io/selected-node": selected}
        assert places(*cluster, claim("p", "made", annotations=marks)) == placed


def test_a_snapshot_follows_its_volumes():
    objects = [
        *NODES,
        LOCAL,
        csi_node("b", 1),
        *bound("one", ONE_POD),
        user("p", "one"),
        claim("q"),
        user("q"),
    ]
    snapshot = snapshot_of(objects := [*objects, *bound("r", on="b"), user("r")])
    for change in volume("v", "b"), user("old", "one", on="b"), csi_node("b", 2), volume("v", "a"):
        before = snapshot.translate(NOW, Settings()).round
        snapshot.put(change)
        objects.append(change)
        after = snapshot.translate(NOW, Settings()).round
        assert after != before
        assert (
            solved(after).placements
            == solved(snapshot_of(objects).translate(NOW, Settings()).round).placements
        )
