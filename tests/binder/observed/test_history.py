"""Which gangs count as broken, from one look at the cluster after another."""

import pytest

from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.objects.kinds import NODE, POD
from closeknit.binder.journal.records import Memory
from closeknit.binder.observed.history import GangHistory
from closeknit.binder.observed.view import ClusterView
from closeknit.kube.cache import Cache
from deploy.local import objects
from tests.adapters.kubernetes.builders import NOW


def looks(*states):
    """A state is a gang's minimum, and a letter for each pod: `b` is bound, `w` waits, `-` is absent."""
    cache = Cache(None)
    view, history = ClusterView(cache, Settings()), GangHistory(cache, Memory())
    cache.observe_list(NODE, [stamped(objects.node(f"a{index}", "a")[0], 1) for index in range(4)])
    for version, (minimum, letters) in enumerate(states, 1):
        pods = []
        for index, (pod, letter) in enumerate(zip(objects.gang("g", len(letters)), letters, strict=True)):
            pod["metadata"]["labels"][f"{objects.GROUP}/min-available"] = str(minimum)
            pod["spec"] |= {"nodeName": f"a{index}"} if letter == "b" else {}
            pods += [stamped(pod, version, letter)] * (letter != "-")
        cache.observe_list(POD, pods)
        view.catch_up()
        history.follow(view.translate(NOW), NOW)
    return history


def stamped(object, version, generation=""):
    object["metadata"] |= {"uid": object["metadata"]["name"] + generation, "resourceVersion": str(version)}
    return object


@pytest.mark.parametrize(
    ("states", "broken"),
    [
        pytest.param([(3, "bbb"), (3, "bb-")], True, id="lost"),
        pytest.param([(3, "bbb"), (3, "bbw"), (3, "bbb")], False, id="mended"),
        pytest.param([(2, "bbb"), (2, "bb-")], False, id="above its minimum"),
        pytest.param([(2, "bb"), (3, "bb"), (3, "bbw")], False, id="scaled up"),
        pytest.param([(3, "bb-")], False, id="may have finished unseen"),
        pytest.param([(3, "bb-"), (3, "bbw")], True, id="lost unseen and replaced later"),
    ],
)
def test_only_a_gang_that_has_lost_a_member_is_broken(states, broken):
    assert bool(looks(*states).broken) == broken


def test_a_gang_whose_pods_go_one_by_one_is_known_to_be_restarting():
    assert list(looks((2, "bb"), (2, "b-"), (2, "--")).stopped) == ["default/g"]
