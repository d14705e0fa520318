"""A stand-in for the kubelets of all nodes. It runs each bound pod's command as a process on this machine."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

from closeknit.kube.client.connection import connect
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import NODES, PODS, Object
from closeknit.kube.client.watching import Changed, Listed, watch
from closeknit.kube.client.writing import STRATEGIC, delete, patch
from closeknit.kube.objects import has_ended, is_leaving, node_of, uid_of
from deploy.local.control_plane import ControlPlane, spawn
from deploy.local.objects import MODEL, RANK

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_TICK = 0.02


@dataclass
class Run:
    """One pod's process. Times are in seconds since 1970."""

    job: str
    rank: int
    model: str
    began: float
    ended: float | None = None
    code: int | None = None


class Kubelet:
    """There are no mounts or DNS, so `paths` replaces the beginnings of arguments and variables' values.

    A process learns its node's GPU model from `PRETEND_GPU`.
    """

    def __init__(self, plane: ControlPlane, namespace: str, folder: Path, paths: Mapping[str, str]) -> None:
        self.runs: list[Run] = []
        self.sends_sigterm = True
        """Off, it is like a shell that does not pass the signal on."""
        self._plane, self._namespace, self._folder, self._paths = plane, namespace, folder, paths
        self._api = connect(plane.kubeconfig)
        self._pods: dict[str, Object] = {}
        self._threads: dict[str, Thread] = {}
        self._closed = Event()
        Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._api.close()
        for thread in list(self._threads.values()):
            thread.join()

    def _follow(self) -> None:
        for news in watch(self._api, PODS, self._namespace):
            if isinstance(news, Listed):
                self._pods = {uid_of(pod): pod for pod in news.objects}
            elif isinstance(news, Changed):
                self._pods[uid_of(news.object)] = news.object
                if news.deleted:
                    del self._pods[uid_of(news.object)]
            for uid, pod in self._pods.items():
                if node_of(pod) and uid not in self._threads and not has_ended(pod):
                    self._threads[uid] = Thread(target=self._tend, args=(pod,), daemon=True)
                    self._threads[uid].start()

    def _tend(self, pod: Object) -> None:
        with suppress(ApiError):  # the pod is gone
            code = 128 + signal.SIGKILL if is_leaving(pod) else self._run(pod)
            state = {"terminated": {"exitCode": code, "finishedAt": timestamp()}}
            self._tell(pod, "Failed" if code else "Succeeded", state)
            while (now := self._pods.get(uid_of(pod))) and not self._closed.wait(_TICK):
                if is_leaving(now):
                    delete(self._api, PODS, pod, grace=0)
                    break

    def _run(self, pod: Object) -> int:
        labels = pod["metadata"]["labels"]
        model = self._api.call("GET", NODES.path(None, node_of(pod)))["metadata"]["labels"].get(MODEL, "")
        process = self._start(pod, model)
        run = Run(labels["batch.kubernetes.io/job-name"], int(labels.get(RANK, 0)), model, time.time())
        self.runs.append(run)
        try:
            self._tell(pod, "Running", {"running": {"startedAt": timestamp()}})
            self._wait(pod, process)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            code = process.wait()
            run.ended, run.code = time.time(), code if code >= 0 else 128 - code
        return run.code

    def _wait(self, pod: Object, process: "subprocess.Popen[bytes]") -> None:
        """Until it ends, or its grace does."""
        deadline = None
        while process.poll() is None and not self._closed.wait(_TICK):
            now = self._pods.get(uid_of(pod))
            if now is None or (deadline and time.monotonic() > deadline):
                return
            if is_leaving(now) and not deadline:
                deadline = time.monotonic() + now["metadata"]["deletionGracePeriodSeconds"]
                if self.sends_sigterm:
                    process.terminate()

    def _start(self, pod: Object, model: str) -> "subprocess.Popen[bytes]":
        [container], name = pod["spec"]["containers"], pod["metadata"]["name"]
        paths = {ACCOUNT: str(self._account(pod)), **self._paths}

        def local(text: str) -> str:
            return next((new + text[len(old) :] for old, new in paths.items() if text.startswith(old)), text)

        env = {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self._plane.port),
            "PRETEND_GPU": model,
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        for variable in container.get("env", ()):  # the only field that these pods refer to is their index
            env[variable["name"]] = local(variable.get("value") or pod["metadata"]["labels"][RANK])
        command = list(map(local, [*container["command"], *container.get("args", ())]))
        return spawn(command, self._folder / f"{name}.log", env=env, cwd=self._folder)

    def _account(self, pod: Object) -> Path:
        folder = self._folder / uid_of(pod)
        folder.mkdir()
        (folder / "ca.crt").write_bytes((self._plane.certificates / "apiserver.crt").read_bytes())
        (folder / "token").write_text(token_of(self._plane, pod))
        return folder

    def _tell(self, pod: Object, phase: str, state: Object) -> None:
        [container] = pod["spec"]["containers"]
        own = {"name": container["name"], "image": container["image"], "state": state}
        status = {"phase": phase, "containerStatuses": [own]}
        patch(self._api, PODS, pod, {"status": status}, "status", style=STRATEGIC)


def token_of(plane: ControlPlane, pod: Object) -> str:
    """Bound to the pod, as a kubelet asks for it."""
    metadata, account = pod["metadata"], pod["spec"].get("serviceAccountName", "default")
    bound = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]}
    path = f"/api/v1/namespaces/{metadata['namespace']}/serviceaccounts/{account}/token"
    return str(plane.api.call("POST", path, {"spec": {"boundObjectRef": bound}})["status"]["token"])
