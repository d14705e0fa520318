"""The project's Helm chart, through the real helm."""

import json
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml

from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import PODS, Object
from closeknit.kube.client.writing import patch
from closeknit.kube.objects import has_ended
from deploy.local import programs
from deploy.local.control_plane import ControlPlane, free_port, spawn, until

FOLDER = Path(__file__).parents[1] / "helm" / "closeknit"
NAMESPACE = "closeknit"


class Chart:
    """A release, in the namespace of its name."""

    def __init__(self, kubeconfig: Path, release: str = NAMESPACE) -> None:
        self._kubeconfig, self._release = kubeconfig, release

    def render(self, values: Mapping[str, object] | None = None) -> list[Object]:
        return list(filter(None, yaml.safe_load_all(self._helm(["template"], values))))

    def install(self, values: Mapping[str, Any] | None = None) -> None:
        """Or upgrade, to these values alone. The binder binds unless they say otherwise."""
        values = dict(values or {})
        values["binder"] = {"mode": values.get("mode", "bind"), **values.get("binder", {})}
        self.upgrade(values, "--install", "--create-namespace", "--reset-values")

    def upgrade(self, values: Mapping[str, Any], *flags: str) -> None:
        self._helm(["upgrade", *flags], values)

    def uninstall(self, *flags: str) -> None:
        self._helm(["uninstall", *flags], None)

    def roll_back(self) -> None:
        self._helm(["rollback"], None)

    def _helm(self, verb: list[str], values: Mapping[str, object] | None) -> str:
        where = ["--namespace", self._release, "--kubeconfig", str(self._kubeconfig)]
        source = [] if verb[0] in ("uninstall", "rollback") else [str(FOLDER), "--values", "-"]
        command = [programs.find("helm") or "helm", *verb, self._release, *source, *where]
        done = subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout


def binder_pod(objects: list[Object]) -> Object:
    """The spec of the binder's pods."""
    deployments = (one for one in objects if one["kind"] == "Deployment")
    own = next(one for one in deployments if one["metadata"]["name"].endswith("closeknit-binder"))
    return dict(own["spec"]["template"]["spec"])


def binder_command(objects: list[Object], kubeconfig: Path, port: int) -> list[str]:
    """What the chart's Deployment would run, as a process on this machine."""
    return [*_command(binder_pod(objects), kubeconfig), "--host=127.0.0.1", f"--port={port}"]


def start_steering(plane: ControlPlane) -> Chart:
    """Install gate mode, and run its binder until the plane ends."""
    (chart := Chart(plane.kubeconfig)).install(values := {"mode": "gate"})
    kubeconfig, log = plane.kubeconfig_of(NAMESPACE, "closeknit-binder"), plane.folder / "binder.log"
    plane.processes["binder"] = spawn(binder_command(chart.render(values), kubeconfig, free_port()), log)
    until(lambda: '"steering"' in log.read_text(), "the binder's webhook to be called")
    return chart


def watchdog_command(objects: list[Object], kubeconfig: Path) -> list[str]:
    [own] = (one for one in objects if one["metadata"]["name"].endswith("closeknit-watchdog"))
    return _command(own["spec"]["template"]["spec"], kubeconfig)


def through_hook(plane: ControlPlane, helm: Callable[[], None]) -> str:
    """Play the kubelet for the Job that this call of helm waits for. Gives what the Job printed."""
    hooks = {"labelSelector": "app.kubernetes.io/component=release"}
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(helm)

        def pods() -> list[Object]:
            if call.done():
                raise RuntimeError(f"helm has run no hook: {call.exception()}")
            return [pod for pod in list_all(plane.api, PODS, NAMESPACE, hooks)[0] if not has_ended(pod)]

        [pod] = until(pods, "helm's hook")
        kubeconfig = plane.kubeconfig_of(NAMESPACE, pod["spec"]["serviceAccountName"])
        done = subprocess.run(_command(pod["spec"], kubeconfig), capture_output=True, text=True)
        patch(plane.api, PODS, pod, {"status": {"phase": "Succeeded"}}, "status")
        call.result()
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def _command(pod: Object, kubeconfig: Path) -> list[str]:
    return [sys.executable, "-m", "closeknit", *pod["containers"][0]["args"], f"--kubeconfig={kubeconfig}"]
