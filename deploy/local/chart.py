"""The project's Helm chart, through the real helm."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from closeknit.kube.client.resources import Object
from deploy.local import programs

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
        values["binder"] = {"mode": "bind", **values.get("binder", {})}
        self.upgrade(values, "--install", "--create-namespace", "--reset-values")

    def upgrade(self, values: Mapping[str, Any], *flags: str) -> None:
        self._helm(["upgrade", *flags], values)

    def _helm(self, verb: list[str], values: Mapping[str, object] | None) -> str:
        where = ["--namespace", self._release, "--kubeconfig", str(self._kubeconfig), "--values", "-"]
        command = [programs.find("helm") or "helm", *verb, self._release, str(FOLDER), *where]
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
    arguments = binder_pod(objects)["containers"][0]["args"]
    here = ["--host=127.0.0.1", f"--port={port}", f"--kubeconfig={kubeconfig}"]
    return [sys.executable, "-m", "closeknit", *arguments, *here]
