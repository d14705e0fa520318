"""A time-shared cluster on the local control plane: pretend GPUs, real binders and real training."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import Any

from closeknit.binder.timeshare.pod_leases import POD_LEASES
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import JOBS, Object
from closeknit.kube.objects import condition
from deploy.local import objects
from deploy.local.chart import NAMESPACE, Chart, binder_command
from deploy.local.control_plane import ControlPlane, free_port, spawn, until
from deploy.local.kubelet import ACCOUNT, Kubelet
from deploy.local.trainer import descended

POLICY = "max_min_fairness_perf"


@dataclass(frozen=True)
class Training:
    name: str
    rates: Mapping[str, float]
    """The true ones, in steps a second."""
    steps: int = 10**9
    ranks: int = 1
    annotations: Mapping[str, str] = field(default_factory=dict)

    def job(self) -> Object:
        """It has no retries, so one that is used up fails it."""
        annotations = {"closeknit.io/time-share": "true", **self.annotations}
        job = objects.job(self.name, self.ranks, 1, annotations, terminationGracePeriodSeconds=120)
        template, arguments = (
            job["spec"]["template"],
            (self.name, self.steps, self.ranks, json.dumps(self.rates)),
        )
        del template["metadata"]["labels"]
        template["spec"]["serviceAccountName"] = "default"
        template["spec"]["containers"][0] |= {
            "command": [sys.executable, "-S", "-m", "deploy.local.trainer", *map(str, arguments)],
            "env": [{"name": "CLOSEKNIT_LEASE", "value": ACCOUNT}],
        }
        job["spec"]["backoffLimit"] = 0
        return job

    def faults(self, folder: Path) -> list[str]:
        """How its end differs from that of a run that nothing interrupted."""
        faults = [
            f"rank {rank} of {self.name} did not take each step once, in order"
            for rank in range(self.ranks)
            if (folder / f"{self.name}-{rank}.steps").read_text().split() != list(map(str, range(self.steps)))
        ]
        weights = json.loads((folder / f"{self.name}.json").read_text())["weights"]
        if weights != reduce(descended, range(self.steps), [0.0, 0.0]):
            faults.append(f"{self.name} has other weights")
        return faults


def install(plane: ControlPlane) -> list[Object]:
    """The chart with a policy. Gives its objects, once jobs can report."""
    chart = Chart(plane.kubeconfig)
    values = {"binder": {"policy": POLICY, "reporters": ["system:serviceaccount:default:default"]}}
    chart.install(values)
    with suppress(ApiError):  # no controller here makes it
        objects.submit(plane.api, [objects.made("v1", "ServiceAccount", "default", "default")])

    def is_served() -> bool:
        with suppress(ApiError):
            return bool(list_all(plane.api, POD_LEASES))
        return False

    until(is_served, "PodLeases to be served")
    return chart.render(values)


class SharedCluster:
    def __init__(
        self, plane: ControlPlane, rendered: list[Object], folder: Path, paths: Mapping[str, str] = {}
    ) -> None:
        self.plane, self.folder, self._rendered = plane, folder, rendered
        self.kubelet = Kubelet(plane, "default", folder, paths)
        self._binders: list[subprocess.Popen[bytes]] = []

    def close(self) -> None:
        for binder in self._binders:
            binder.kill()
            binder.wait()
        self.kubelet.close()

    def add_nodes(self, gpus: Mapping[str, Sequence[int]]) -> None:
        """The GPUs of each node, by model."""
        for model, counts in gpus.items():
            for index, count in enumerate(counts):
                [node] = objects.node(f"{model.lower()}-{index}", model.lower())
                node["metadata"]["labels"][objects.MODEL] = model
                node["status"]["allocatable"][objects.GPU] = str(count)
                objects.submit(self.plane.api, [node])

    def start_binder(self, *flags: str) -> None:
        kubeconfig = self.plane.kubeconfig_of(NAMESPACE, "closeknit-binder")
        command = [
            *binder_command(self._rendered, kubeconfig, free_port()),
            "--time-limit=200ms",
            "--lease=4s",
        ]
        self._binders.append(spawn([*command, *flags], self.folder / f"binder-{len(self._binders)}.log"))

    def kill_leader(self) -> None:
        self._binders[self.logged("leading")[-1]["binder"]].kill()

    def logged(self, message: str = "") -> list[dict[str, Any]]:
        """The lines that have these words, by their `time` in seconds since 1970, each with its `binder`."""
        lines = [
            line | {"time": datetime.fromisoformat(line["time"]).timestamp(), "binder": number}
            for number in range(len(self._binders))
            for text in (self.folder / f"binder-{number}.log").read_text().split("\n")[:-1]
            if text.startswith("{") and message in (line := json.loads(text))["message"]
        ]
        return sorted(lines, key=lambda line: line["time"])

    def have_finished(self, *names: str) -> bool:
        time.sleep(0.5)  # it is asked in a loop, for minutes
        jobs = [
            job for job in list_all(self.plane.api, JOBS, "default")[0] if job["metadata"]["name"] in names
        ]
        if failed := [job["metadata"]["name"] for job in jobs if job["status"].get("failed")]:
            raise RuntimeError(f"a retry was used up by {', '.join(failed)}")
        return sum(bool(condition(job, "Complete")) for job in jobs) == len(names)
