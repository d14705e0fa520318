"""The commands that run once, or only read."""

import json
import subprocess
import sys

import pytest

from closeknit.kube.client.resources import CLAIMS, PODS
from closeknit.kube.client.writing import patch
from closeknit.models import Round
from deploy.local import objects
from deploy.local.control_plane import free_port, until
from deploy.local.objects import gang


def closeknit(kubeconfig, *arguments):
    command = [sys.executable, "-m", "closeknit", *arguments, f"--kubeconfig={kubeconfig}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


def placed(name, nodes, **options):
    things = gang(name, len(nodes), scheduler="default-scheduler", **options)
    for pod, node in zip([one for one in things if one["kind"] == "Pod"], nodes, strict=True):
        pod["spec"]["nodeName"] = node
    return things


def test_once_binds_and_prints_the_plan_that_a_dry_run_only_prints(world):
    world.nodes(2, 3, dra=True)
    world.submit(gang("train", 3, dra=True), gang("wide", 6, dra=True))
    proxy = world.proxy()
    reader = world.plane.kubeconfig_of("closeknit", "closeknit-binder", proxy.server_port)
    rehearsed = closeknit(reader, "bind", "--once", "--dry-run", "--namespace=closeknit", "-o", "json")
    [placement] = json.loads(rehearsed.stdout)["placements"]
    assert [pod["node"] for pod in placement["pods"]] == ["b0", "b1", "b2"]
    assert set(proxy.seen) == {"read"}

    done = closeknit(world.plane.kubeconfig, "bind", "--once")
    assert (done.returncode, done.stderr) == (0, "")
    assert "default/train" in done.stdout and "Waiting: 1 gang" in done.stdout
    assert world.places("train") == ["b0", "b1", "b2"]
    assert "waits" in world.pods("wide")[0]["status"]["conditions"][0]["message"]
    world.settles()


def test_a_snapshot_is_a_round_with_no_environment_values(world):
    world.nodes(2)
    pods = gang("train", 2, scheduler="default-scheduler")
    for pod in pods:
        pod["spec"]["containers"][0] |= {"env": [{"name": "TOKEN", "value": "hunter2"}], "args": ["hunter2"]}
        pod["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    world.submit(pods)
    done = closeknit(world.plane.kubeconfig, "snapshot")
    round = Round.parse(json.loads(done.stdout))
    assert [node.name for node in round.nodes] == ["a0", "a1"]
    assert [role.replicas for one in round.gangs for role in one.roles] == [2]
    assert "hunter2" not in done.stdout + done.stderr


def test_shadow_compares_the_gangs_of_another_scheduler_with_read_access_alone(world, chart):
    world.nodes(2, 2, dra=True)
    values = {"binder": {"mode": "shadow"}}
    chart.install(values)
    try:
        proxy = world.proxy()
        shadow = world.binder(rendered=chart.render(values), proxy=proxy).ready()
        until(lambda: shadow.logged("following"))
        things = placed("split", ["a0", "b0"], gpus=2, dra=True)
        for claim, node in zip(world.submit(things[::2]), ["a0", "b0"], strict=True):
            results = [
                {"request": "gpus", "driver": objects.DRIVER, "pool": node, "device": f"gpu-{i}"}
                for i in (0, 4)
            ]
            patch(
                world.api,
                CLAIMS,
                claim,
                {"status": {"allocation": {"devices": {"results": results}}}},
                "status",
            )
        world.submit(things[1::2])
        [line] = until(lambda: shadow.logged("compared"))
        # Two nodes under two leaves are 4 hops, and one node has room for both pods.
        assert (line["hops"], line["our_hops"]) == (4, 0)
        assert line["our_locality"] - line["locality"] == 2 * (15 + 10)
        assert shadow.metric("shadow_hops_total", by="them") == 4
        assert set(proxy.seen) == {"read", "watch"}
    finally:
        chart.install()
    table = closeknit(world.plane.kubeconfig, "bind", "--shadow", "--once").stdout
    assert table.splitlines()[1].split()[:4] == ["default/split", "2", "4", "0"]


def test_a_dry_run_keeps_saying_what_it_would_do(world):
    world.nodes(2)
    proxy = world.proxy()
    binder = world.binder("--dry-run", proxy=proxy).ready()
    world.submit(gang("train", 2))
    [line] = until(lambda: binder.logged("would bind"))
    assert (line["gang"], line["detail"]) == ("default/train", "a[0-1]")
    assert set(proxy.seen) == {"read", "watch"}
    assert not any(pod["status"].get("conditions") for pod in world.all(PODS))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--patience=soon"], "--patience"),
        (["--evictions-per-hour=3"], "goes with --allow-evictions"),
        (["--once"], "cannot reach"),
    ],
)
def test_bad_flags_and_an_absent_server_get_one_line(control_plane, flags, words):
    done = closeknit(control_plane.write_kubeconfig("absent", "none", free_port()), "bind", *flags)
    assert done.returncode == 2
    assert words in done.stderr and done.stderr.count("\n") == 1
