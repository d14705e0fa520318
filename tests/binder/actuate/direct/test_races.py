"""The binder and the real kube-scheduler choose the same device. A proxy holds the write of one of them."""

import threading
from collections import Counter

import pytest

from closeknit.kube.client.connection import connect
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import CLAIMS, PODS
from closeknit.kube.client.watching import Changed, watch
from deploy.local import objects
from deploy.local.chart import NAMESPACE
from deploy.local.control_plane import until
from deploy.local.objects import gang
from tests.binder.volumes import selected_node, volume, with_volume
from tests.binder.world import World


class Race:
    """On the node a0, which each test opens by giving it its devices."""

    def __init__(self, world):
        self.world, self.ours, self.theirs = world, world.proxy(), world.proxy()
        self.binder = world.binder(proxy=self.ours)
        world.plane.start_scheduler(self.theirs.server_port)
        self.watcher, self.shared = connect(world.plane.kubeconfig), []
        threading.Thread(target=self._watch_bindings, daemon=True).start()

    def _watch_bindings(self):
        for news in watch(self.watcher, PODS, "default"):
            if isinstance(news, Changed) and news.object["spec"].get("nodeName"):
                self.shared += self.devices_of_two_pods()

    def devices_of_two_pods(self):
        claims = {one["metadata"]["name"]: one["status"] for one in self.world.all(CLAIMS)}
        bound = [pod["metadata"]["name"] for pod in self.world.all(PODS) if pod["spec"].get("nodeName")]
        devices = (claims.get(name, {}).get("allocation", {}).get("devices", {}) for name in bound)
        users = Counter((one["pool"], one["device"]) for own in devices for one in own.get("results", ()))
        return [device for device, pods in users.items() if pods > 1]

    def hold(self, proxy, kind, name):
        """Gives two Events: the write has come, and it may go on."""
        came, may_go = threading.Event(), threading.Event()

        def hook(this, path):
            if this == kind and f"/{name}-0" in path:
                came.set()
                may_go.wait(120)

        proxy.before = hook
        return came, may_go

    def guards(self):
        claims = list_all(self.world.api, CLAIMS, NAMESPACE)[0]
        return [claim for claim in claims if claim["status"].get("allocation")]

    def kube_scheduler_still_knows(self):
        """That `theirs` has the whole node, and later that it has gone."""
        world = self.world
        until(lambda: len(self.guards()) == 8 and not world.faults(), "the guards")
        world.submit(gang("third", 1, 8, True, "default-scheduler"))
        world.told("third", "cannot allocate")
        assert not world.places("waiting") and not self.devices_of_two_pods()
        for name in ("ours-0", "third-0"):
            if world.get(PODS, name):
                world.delete(PODS, name)
        world.delete(PODS, "theirs-0")
        world.bound("waiting", 1)
        world.delete(PODS, "waiting-0")
        until(lambda: not self.guards(), "the guards to end")

    def add_waiting(self):
        """A pod that kube-scheduler tries again as soon as any claim is deallocated."""
        self.world.submit(gang("waiting", 1, 8, True, "default-scheduler"))
        self.world.told("waiting", "cannot allocate")


@pytest.fixture(scope="module")
def rivals(control_plane, rendered, installed, tmp_path_factory):
    world = World(control_plane, rendered, tmp_path_factory.mktemp("races"))
    world.submit(objects.node("a0", "a", dra=True))
    race = Race(world)
    yield race
    race.watcher.close()
    control_plane.stop("kube-scheduler")
    world.close()


@pytest.fixture
def race(rivals):
    yield rivals
    rivals.world.clear_pods()
    rivals.shared.clear()


def test_our_allocation_lands_second(race):
    world = race.world
    came, may_go = race.hold(race.ours, "allocation", "ours")
    world.submit(gang("ours", 1, 8, True))
    assert came.wait(120)
    world.submit(gang("theirs", 1, 8, True, "default-scheduler"))
    world.bound("theirs", 1)
    race.add_waiting()
    may_go.set()
    race.kube_scheduler_still_knows()
    assert not race.shared


def test_their_allocation_is_on_its_way_when_ours_lands(race):
    world = race.world
    came, may_go = race.hold(race.theirs, "allocation", "theirs")
    world.submit(gang("theirs", 1, 8, True, "default-scheduler"))
    assert came.wait(120)
    race.add_waiting()
    world.submit(gang("ours", 1, 8, True))
    until(lambda: world.get(CLAIMS, "ours-0")["status"].get("allocation"))
    threading.Timer(2, may_go.set).start()  # longer than the binder waits for a scheduler that is quiet
    world.bound("theirs", 1)
    race.kube_scheduler_still_knows()
    assert not race.shared


def test_they_have_chosen_devices_and_wait_for_a_volume(race):
    world = race.world
    claim, pod = gang("theirs", 1, 8, True, "default-scheduler")
    world.submit(claim, with_volume(pod, "disk"))
    world.submit(pod)
    until(lambda: selected_node(world, "disk"))
    assert not world.get(CLAIMS, "theirs-0")["status"].get("allocation")
    world.submit(gang("behind", 1, 8, True))
    world.told("behind", "waits for a volume")
    world.submit(volume("disk", "a0", "disk"))
    assert world.bound("theirs", 1) == ["a0"]
    assert not world.places("behind") and not race.shared


@pytest.mark.proof
def test_their_first_write_comes_after_the_binder_has_stopped_waiting(race):
    world = race.world
    came, may_go = race.hold(race.theirs, "finalizer", "theirs")
    world.submit(gang("theirs", 1, 8, True, "default-scheduler"))
    assert came.wait(120)
    race.add_waiting()
    world.submit(gang("ours", 1, 8, True))
    world.bound("ours", 1)
    until(lambda: not world.journal().attempts)
    may_go.set()
    until(lambda: world.places("theirs") and not world.places("ours"))
    race.kube_scheduler_still_knows()
