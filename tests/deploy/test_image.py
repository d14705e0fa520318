"""The image's install steps, and its entry point as the chart runs it: not root, and read-only."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import httpx
import pytest

from deploy.local.control_plane import free_port, until
from tests.deploy import rootfs

pytestmark = [pytest.mark.proof, pytest.mark.image]
ROOT = Path(__file__).parents[2]
DEMO = (ROOT / "examples/demo.yaml").read_text()


@pytest.fixture(scope="module")
def image(program, tmp_path_factory):
    program("debootstrap", "apt-get install debootstrap")
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chroot needs root")
    folder = tmp_path_factory.mktemp("image")
    yield rootfs.build(ROOT / "deploy/Dockerfile", ROOT, folder)
    shutil.rmtree(folder)


def output(command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_searches_with_nowhere_to_write(image):
    plan = json.loads(output(image.container("solve", "-", "--time-limit=60", "-o", "json"), DEMO))
    assert (plan["status"], plan["warnings"]) == ("optimal", [])
    assert plan["score"] != plan["greedy"]


def test_it_has_the_programs_that_the_chart_calls(image):
    found = output(image.command(["sh", "-c", "command -v ibnetdiscover && command -v sleep"]))
    assert [Path(line).name for line in found.split()] == ["ibnetdiscover", "sleep"]


def test_it_serves_and_stops_when_it_is_told_to(image):
    url = f"http://127.0.0.1:{(port := free_port())}"

    def is_ready():
        assert server.poll() is None
        try:
            return httpx.get(f"{url}/readyz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(image.container("serve", f"--port={port}", scratch=True)) as server:
        try:
            until(is_ready, "the service")
            assert httpx.post(f"{url}/v1/solve", content=DEMO, timeout=60, trust_env=False).json()[
                "placements"
            ]
            assert "<script" in httpx.get(url, trust_env=False).text
            first = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()
            os.kill(int(first), signal.SIGTERM)
            assert server.wait(120) in (0, 128 + signal.SIGTERM)
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("arguments", "scratch"), [(["bind", "--mode=shadow", "--once"], True), (["release"], False)]
)
def test_it_talks_to_a_cluster(image, control_plane, arguments, scratch):
    config = json.loads(control_plane.kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    shutil.copyfile(cluster["certificate-authority"], image.root / "etc/cluster.crt")
    cluster["certificate-authority"] = "/etc/cluster.crt"
    (image.root / "etc/kubeconfig").write_text(json.dumps(config))
    assert output(image.container(*arguments, "--kubeconfig=/etc/kubeconfig", scratch=scratch))
