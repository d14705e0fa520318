"""With closeknit down or gone, new pods pass, and no pod stays gated."""

import signal
import subprocess
import sys
from functools import partial

import pytest

from closeknit.binder.webhook.registration import NAME, WEBHOOKS
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CLAIMS
from deploy.local import objects
from deploy.local.chart import NAMESPACE, through_hook, watchdog_command
from deploy.local.control_plane import free_port, until
from deploy.local.objects import plain_job
from tests.binder.steered import GATE, VALUES, bare, gated_job
from tests.binder.world import Running

pytestmark = pytest.mark.proof


def command(world, *words):
    return [sys.executable, "-m", "closeknit", *words, f"--kubeconfig={world.plane.kubeconfig}"]


def test_the_watchdog_lifts_the_gates_once_the_binder_is_dead(world, installed, tmp_path):
    world.nodes(2)
    kubeconfig, log = (
        world.plane.kubeconfig_of(NAMESPACE, "closeknit-binder"),
        tmp_path / "binder-watchdog.log",
    )
    world.binders.append(watchdog := Running(watchdog_command(installed, kubeconfig), log, None))
    binder = world.steering("--gate-timeout=8s")
    world.submit(plain_job("large", 3))
    world.told("large", "waits")
    until(lambda: watchdog.logged("watching"))
    assert len(world.gated()) == 3
    binder.kill()
    assert "schedulingGates" not in world.submit(bare("new", 1))[0]["spec"]
    until(lambda: not world.gated())
    world.bound("large", 1)


def test_one_command_releases_gates_claims_nominations_and_pins(world):
    """The binder died having pinned one pod of three, which kube-scheduler does not bind."""
    world.nodes(3, dra=True)
    theirs = {"name": "example.com/theirs"}
    world.submit(gated_job("train", 3, template="gpus-8"), bare("both", 1, schedulingGates=[theirs, GATE]))
    proxy, count = world.proxy(), iter(range(99))
    proxy.before = lambda kind, _: 503 if kind == "pin" and next(count) else None
    with world.scheduler_paused():
        doomed = world.binder(proxy=proxy)
        assert proxy.once("after", "pin", doomed.kill).wait(120)
        assert len(world.pins("train")) == 1
        done = subprocess.run(command(world, "release"), capture_output=True, text=True)
        assert done.stdout == "Lifted the gates of 3 pods, and evicted 1 pinned pod that had no node.\n", (
            done.stderr
        )
        until(lambda: not any(claim["status"] for claim in world.all(CLAIMS)))
        assert not world.pins("train")
        assert not any("nominatedNodeName" in pod["status"] for pod in world.pods("train"))
    assert world.pods("both")[0]["spec"]["schedulingGates"] == [theirs]


def test_helm_ends_gate_mode_with_pods_gated(world, chart, variant):
    if variant == 2:
        chart.upgrade({"mode": "shadow"}, "--no-hooks")
        chart.upgrade({"mode": "dry-run"})
        assert "nothing is released" in through_hook(world.plane, chart.roll_back)
        chart.upgrade(VALUES)
    world.nodes(2)
    world.steering()
    world.submit(plain_job("large", 3))
    until(lambda: len(world.gated()) == 3)
    try:
        helm = [chart.uninstall, partial(chart.upgrade, {"mode": "shadow"}), chart.roll_back][variant]
        assert through_hook(world.plane, helm) == "Lifted the gates of 3 pods.\n"
        assert not world.gated() and not get(world.api, WEBHOOKS, None, NAME)
        assert "schedulingGates" not in world.submit(bare("new", 1, 0))[0]["spec"]
        world.bound("large", 2)
    finally:
        chart.install(VALUES)


def test_outside_the_chart_it_gates_by_itself_and_leaves_nothing_behind(world, chart, tmp_path, variant):
    end = [signal.SIGKILL, signal.SIGTERM, signal.SIGINT][variant]
    world.api.call("DELETE", WEBHOOKS.path(None, NAME))
    world.nodes(2)
    flags = "--mode=gate", "--steer=all", "--gate-timeout=8s", "--lease=6s", f"--port={(port := free_port())}"
    world.binders.append(binder := Running(command(world, "bind", *flags), tmp_path / "binder-0.log", port))
    try:
        until(lambda: binder.logged("steering"))
        objects.steer(world.api, "default", None)
        world.submit(plain_job("large", 3))
        world.told("large", "waits")
        binder.process.send_signal(end)
        assert binder.process.wait(120) == (0 if variant else -end)
        if end == signal.SIGKILL:
            until(lambda: not world.gated())
        assert not world.gated() and not get(world.api, WEBHOOKS, None, NAME)
    finally:
        chart.install(VALUES)
