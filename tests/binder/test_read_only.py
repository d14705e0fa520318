"""The commands that run once, or only read."""

import json
import subprocess
import sys

import pytest

from closeknit.binder.shadow.store import RecordConfigMap
from closeknit.kube.client.resources import CLAIMS, PODS
from closeknit.kube.client.writing import patch
from closeknit.models import Round
from deploy.local import objects
from deploy.local.control_plane import free_port, until
from deploy.local.objects import gang
from tests.binder.filled_cache import placed


def closeknit(kubeconfig, *arguments):
    command = [sys.executable, "-m", "closeknit", *arguments, f"--kubeconfig={kubeconfig}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=200)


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


def test_shadow_compares_gangs_writes_only_its_record_and_outlives_a_kill(world, chart, tmp_path):
    world.nodes(2, 2, dra=True)
    values = {"binder": {"mode": "shadow"}}
    chart.install(values)
    try:
        proxy, written = world.proxy(), set()
        proxy.before = lambda kind, path: None if kind == "read" or "watch=" in path else written.add(path)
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
        assert "default/split" in shadow.get("/live.json") and "on 0 hops, against 4" in shadow.get("/shadow")
        record = RecordConfigMap(world.api, "closeknit")
        until(lambda: record.read().report().gangs.compared, "the record")
        shadow.kill()
        again = world.binder(rendered=chart.render(values), proxy=proxy).ready()
        until(lambda: again.logged("following"))
        again.process.terminate()
        assert (again.process.wait(), again.logged("compared")) == (0, [])
        assert written == {"/api/v1/namespaces/closeknit/configmaps/closeknit-shadow"}
    finally:
        chart.install()
    said = closeknit(world.plane.kubeconfig, "shadow", f"--report={tmp_path / 'shadow.html'}").stdout
    assert said.startswith("closeknit would have placed 1 gang on 0 hops, against 4\n")
    assert "default/split" in (tmp_path / "shadow.html").read_text()
    table = closeknit(world.plane.kubeconfig, "bind", "--shadow", "--once").stdout
    assert table.splitlines()[1].split()[:4] == ["default/split", "2", "4", "0"]


def test_outside_the_chart_the_watcher_writes_nothing_and_its_record_is_found(world, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    world.nodes(2, 2)
    proxy = world.proxy()
    shadow = world.binder("--shadow", "--scheduler-name=default-scheduler", proxy=proxy).ready()
    until(lambda: shadow.logged("following"))
    world.submit(placed("split", ["a0", "b0"]))
    until(lambda: shadow.logged("compared"))
    shadow.process.terminate()
    assert shadow.process.wait() == 0 and set(proxy.seen) == {"read", "watch"}
    reader = world.plane.kubeconfig_of("closeknit", "closeknit-binder", proxy.server_port)
    figures = json.loads(closeknit(reader, "shadow", "-o", "json").stdout)["gangs"]["figures"]
    assert (figures["theirs"]["hops"], figures["ours"]["hops"]) == (4, 2)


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
        (["--record=file"], "goes with --shadow"),
        (["--map"], "goes with --port"),
        (["--steer=all"], "goes with --mode gate"),
        (["--mode=gate", "--namespace=n", "--webhook-url=http://127.0.0.1"], "must be such as https://"),
        (["--once"], "cannot reach"),
    ],
)
def test_bad_flags_and_an_absent_server_get_one_line(control_plane, flags, words):
    done = closeknit(control_plane.write_kubeconfig("absent", "none", free_port()), "bind", *flags)
    assert done.returncode == 2
    assert words in done.stderr and done.stderr.count("\n") == 1
