"""etcd, the API server and some controllers, on loopback. There is no kubelet."""

import ctypes
import json
import secrets
import signal
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any, Self, TypeVar

from closeknit.kube.client.connection import Api, connect
from closeknit.kube.client.errors import ApiError
from deploy.local import programs

Result = TypeVar("Result")

_CONTROLLERS = (
    "resourceclaim-controller,job-controller,garbage-collector-controller,disruption-controller,"
    "persistentvolume-binder-controller"
)
_GATES = (
    "DRAPartitionableDevices=true,DRADeviceTaints=true,DRAConsumableCapacity=true,ResourceHealthStatus=true"
)
_UNTHROTTLED = ("--kube-api-qps=5000", "--kube-api-burst=5000")


def until(condition: Callable[[], Result | None], what: str = "", seconds: float = 120) -> Result:
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what or 'a condition'}")
        time.sleep(0.1)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def spawn(command: list[str], log: Path, **options: Any) -> "subprocess.Popen[bytes]":
    """On Linux, the process dies with the thread that started it, however that ends."""
    if sys.platform == "linux":
        prctl, set_death_signal = ctypes.CDLL(None).prctl, 1
        options["preexec_fn"] = lambda: prctl(set_death_signal, signal.SIGKILL)
    with log.open("ab") as file:
        options.setdefault("stdout", file)
        return subprocess.Popen(command, stderr=file, start_new_session=True, **options)


class ControlPlane:
    """`with ControlPlane(folder) as plane`. `plane.api` and `plane.kubeconfig` are the administrator's."""

    api: Api

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.certificates = folder / "certs"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._etcd = f"http://127.0.0.1:{free_port()}"
        self.token = token = secrets.token_hex(16)
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig("admin", token)

    def __enter__(self) -> Self:
        try:
            key = ["openssl", "genrsa", "-out", str(self.folder / "sa.key"), "2048"]
            subprocess.run(key, check=True, capture_output=True)
            self._start(
                "etcd",
                f"--data-dir={self.folder / 'etcd'}",
                f"--listen-client-urls={self._etcd}",
                f"--advertise-client-urls={self._etcd}",
                f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
                "--unsafe-no-fsync",
            )
            self.start_api_server()
            flags = (f"--controllers={_CONTROLLERS}", "--pvclaimbinder-sync-period=1s")
            self._start_client("kube-controller-manager", *flags, f"--feature-gates={_GATES}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self.processes)):
            self.stop(name)

    def start_api_server(self) -> None:
        key = self.folder / "sa.key"
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--cert-dir={self.certificates}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",  # as kubeadm sets it; no pod ever runs here
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
            f"--feature-gates={_GATES}",
        )
        until(self._ready, "the API server", 300)

    def start_scheduler(self, port: int | None = None, **settings: object) -> None:
        """The real kube-scheduler, with its default features and no rate limit.

        `port` is a proxy's, and `settings` are fields of its KubeSchedulerConfiguration.
        """
        kubeconfig, file = (
            self.write_kubeconfig("scheduler", self.token, port),
            self.folder / "scheduler.json",
        )
        header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        file.write_text(json.dumps(header | {"clientConnection": {"kubeconfig": str(kubeconfig)}} | settings))
        self._start_client("kube-scheduler", f"--config={file}")

    def stop(self, name: str) -> None:
        if process := self.processes.pop(name, None):
            process.kill()
            process.wait()

    def token_of(self, namespace: str, account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return str(self.api.call("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"])

    def kubeconfig_of(self, namespace: str, account: str, port: int | None = None) -> Path:
        """With a ServiceAccount's rights. `port` is that of a plain HTTP proxy."""
        return self.write_kubeconfig(f"{namespace}-{account}-{port}", self.token_of(namespace, account), port)

    def write_kubeconfig(self, name: str, token: str, port: int | None = None) -> Path:
        cluster = {
            "server": f"http://127.0.0.1:{port}" if port else f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.certificates / "apiserver.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        }
        file = self.folder / f"{name}.kubeconfig"
        file.touch(0o600)
        file.write_text(json.dumps(config))
        return file

    def _ready(self) -> bool:
        for name in ("etcd", "kube-apiserver"):
            if self.processes[name].poll() is not None:
                raise RuntimeError(f"{name} ended:\n{(self.folder / f'{name}.log').read_text()[-2000:]}")
        if not (self.certificates / "apiserver.key").exists():
            return False
        self.api = getattr(self, "api", None) or connect(self.kubeconfig)
        try:
            self.api.call("GET", "/api/v1/namespaces/default", patience=0)
            # The controller manager gives up if this fails for ten seconds, as it can on a busy machine.
            trust = ssl.create_default_context(cafile=self.certificates / "apiserver.crt")
            with closing(HTTPSConnection("127.0.0.1", self.port, timeout=30, context=trust)) as server:
                server.request("GET", "/readyz")
                return server.getresponse().status == 200
        except (ApiError, OSError):
            return False

    def _start_client(self, name: str, *flags: str) -> None:
        own = (f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false")
        self._start(name, *own, *_UNTHROTTLED, *flags)

    def _start(self, name: str, *flags: str) -> None:
        if not (program := programs.find(name)):
            raise FileNotFoundError(f"{name} is missing: {programs.INSTALL}")
        self.processes[name] = spawn([program, *flags], self.folder / f"{name}.log")
