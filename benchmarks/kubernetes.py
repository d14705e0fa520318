"""How long a JSON dump takes to become a round, against `orjson.loads` and one walk over its values.

python -m benchmarks.kubernetes [--nodes 1250] [--dumps bare] [--runs 3]

Each node has a ResourceSlice of 8 GPUs and four pods. A full dump has the fields that a cluster adds, and its
gangs have claims with a CEL selector. A bare one has only what a scheduler reads. The last column is the
binder's cost of translating again after one change. Times are CPU times.
"""

import argparse
import gc
import random
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from closeknit.adapters.kubernetes import Settings, Snapshot
from closeknit.adapters.kubernetes.files.reader import ObjectFiles  # noqa: F401  (so that no run pays for the import)
from closeknit.adapters.read import round_from
from closeknit.models.document import collector_paused

Raw = dict[str, Any]

_TIME = "2026-03-10T03:29:20Z"
_DRA, _DRIVER = "resource.k8s.io/v1", "gpu.nvidia.com"
_IS_GPU = f"device.driver == '{_DRIVER}' && device.attributes['{_DRIVER}'].type == 'gpu'"
_IS_LARGE = f"device.capacity['{_DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0"


class Dump:
    """Each node has a ResourceSlice and four pods: two of DaemonSets, a service's, and one of a gang of 8.

    Half of the gangs run. A `full` dump has the fields that an API server and a kubelet add, as kubectl
    prints them, and its gangs have claims. A bare one has only what a scheduler reads.
    """

    def __init__(self, nodes: int, full: bool) -> None:
        self._nodes, self._full, self._chance = nodes, full, random.Random(0)

    def objects(self) -> Iterator[Raw]:
        yield self._made(_DRA, "DeviceClass", _DRIVER, spec={"selectors": [{"cel": {"expression": _IS_GPU}}]})
        for number in range(self._nodes):
            node = f"node-{number:05}"
            yield self._node(node, number)
            yield self._slice(node)
            for daemon in ("exporter", "proxy"):
                yield self._pod(f"{daemon}-{number}", "DaemonSet", {"app": daemon}, node, {"cpu": "100m"})
            yield self._pod(f"web-{number}", "ReplicaSet", {"app": f"web-{number % 50}"}, node, {"cpu": "2"})
            yield from self._worker(node, *divmod(number, 8))

    def _uid(self) -> str:
        return str(uuid.UUID(int=self._chance.getrandbits(128)))

    def _made(self, version: str, kind: str, name: str, metadata: Raw | None = None, **fields: Any) -> Raw:
        own = {"name": name} | (metadata or {})
        if self._full:
            own |= {"uid": self._uid(), "creationTimestamp": _TIME, "resourceVersion": self._uid()[:7]}
        return {"apiVersion": version, "kind": kind, "metadata": own, **fields}

    def _conditions(self, **states: bool) -> list[Raw]:
        times = {"lastTransitionTime": _TIME, "lastProbeTime": None} if self._full else {}
        return [{"type": name, "status": str(state)} | times for name, state in states.items()]

    def _node(self, name: str, number: int) -> Raw:
        labels = {"kubernetes.io/hostname": name, "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}
        labels["network.topology.nvidia.com/spine"] = f"spine-{number // 128}"
        labels["network.topology.nvidia.com/leaf"] = f"leaf-{number // 16}"
        resources = {
            "cpu": "192",
            "memory": "2Ti",
            "pods": "110",
            "nvidia.com/gpu": "0" if self._full else "8",
        }
        address = {"type": "InternalIP", "address": f"10.0.{number // 250}.{number % 250 + 1}"}
        status = {
            "allocatable": resources,
            "addresses": [address],
            "conditions": self._conditions(Ready=True),
        }
        if self._full:
            labels |= {f"feature.node.kubernetes.io/cpu-cpuid.F{n}": "true" for n in range(30)}
            status["capacity"] = resources
            status["conditions"] = self._conditions(
                MemoryPressure=False, DiskPressure=False, PIDPressure=False, Ready=True
            )
            status["images"] = [{"names": [f"image-{n}:1.0"], "sizeBytes": 10**8 + n} for n in range(10)]
            status["nodeInfo"] = {key: self._uid() for key in ("bootID", "machineID", "systemUUID")}
        return self._made("v1", "Node", name, {"labels": labels}, spec={}, status=status)

    def _slice(self, node: str) -> Raw:
        devices = []
        for n in self._chance.sample(range(8), 8):
            texts = {"type": "gpu", "productName": "NVIDIA H100 80GB HBM3", "uuid": f"GPU-{self._uid()}"}
            texts["resource.kubernetes.io/pcieRoot"] = f"pci0000:{n // 2}0"
            if self._full:
                texts |= {"brand": "Nvidia", "architecture": "Hopper", "addressingMode": "HMM"}
                texts["resource.kubernetes.io/pciBusID"] = f"0000:{n}3:00.0"
            attributes = {key: {"string": value} for key, value in texts.items()}
            versions = ("cudaComputeCapability", "cudaDriverVersion", "driverVersion") if self._full else ()
            attributes |= {key: {"version": "9.0.0"} for key in versions}
            devices.append(
                {"name": f"gpu-{n}", "attributes": attributes, "capacity": {"memory": {"value": "80Gi"}}}
            )
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        spec = {"driver": _DRIVER, "nodeName": node, "pool": pool, "devices": devices}
        return self._made(_DRA, "ResourceSlice", f"{node}-gpus", spec=spec)

    def _pod(self, name: str, owner: str, labels: Raw, node: str | None, requests: Raw) -> Raw:
        container: Raw = {"name": "main", "image": "image:1.0", "resources": {"requests": requests}}
        spec: Raw = {"containers": [container]} | ({"nodeName": node} if node else {})
        status: Raw = {"phase": "Running" if node else "Pending"}
        metadata: Raw = {"namespace": "default", "labels": labels}
        if self._full:
            metadata["ownerReferences"] = [
                {"apiVersion": "apps/v1", "kind": owner, "name": owner.lower(), "controller": True}
            ]
            token, expiry = f"kube-api-access-{self._uid()[:5]}", {"expirationSeconds": 3607, "path": "token"}
            container["env"] = [{"name": f"SETTING_{n}", "value": str(n)} for n in range(4)]
            container["volumeMounts"] = [{"name": token, "mountPath": "/var/run/secrets", "readOnly": True}]
            container |= {"imagePullPolicy": "IfNotPresent", "terminationMessagePolicy": "File"}
            spec["volumes"] = [{"name": token, "projected": {"sources": [{"serviceAccountToken": expiry}]}}]
            spec["tolerations"] = [
                {
                    "key": f"node.kubernetes.io/{key}",
                    "operator": "Exists",
                    "effect": "NoExecute",
                    "tolerationSeconds": 300,
                }
                for key in ("not-ready", "unreachable")
            ]
            spec |= {
                "dnsPolicy": "ClusterFirst",
                "priority": 0,
                "restartPolicy": "Always",
                "securityContext": {},
            }
            spec |= {"schedulerName": "default-scheduler", "preemptionPolicy": "PreemptLowerPriority"}
        if self._full and node:
            status["conditions"] = self._conditions(
                Initialized=True, Ready=True, ContainersReady=True, PodScheduled=True
            )
            running = {
                "name": "main",
                "ready": True,
                "restartCount": 0,
                "state": {"running": {"startedAt": _TIME}},
            }
            status["containerStatuses"] = [
                running | {"containerID": self._uid(), "allocatedResources": requests}
            ]
        return self._made("v1", "Pod", name, metadata, spec=spec, status=status)

    def _worker(self, node: str, gang: int, rank: int) -> Iterator[Raw]:
        name, runs = f"train-{gang}-{rank}", gang % 2 == 0
        if rank == 0:
            yield self._made(
                "scheduling.x-k8s.io/v1alpha1", "PodGroup", f"train-{gang}", spec={"minMember": 8}
            )
        labels = {"scheduling.x-k8s.io/pod-group": f"train-{gang}", "apps.kubernetes.io/pod-index": str(rank)}
        requests = {"cpu": "96", "memory": "1Ti"} | ({} if self._full else {"nvidia.com/gpu": "8"})
        pod = self._pod(name, "StatefulSet", labels, node if runs else None, requests)
        if self._full:
            pod["spec"]["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": "gpus"}]
            pod["status"]["resourceClaimStatuses"] = [{"name": "gpus", "resourceClaimName": name}]
            asked = {
                "deviceClassName": _DRIVER,
                "count": 8,
                "selectors": [{"cel": {"expression": _IS_LARGE}}],
            }
            results = [
                {"request": "gpus", "driver": _DRIVER, "pool": node, "device": f"gpu-{n}"} for n in range(8)
            ]
            spec = {"devices": {"requests": [{"name": "gpus", "exactly": asked}]}}
            status = {"allocation": {"devices": {"results": results}}} if runs else {}
            yield self._made(_DRA, "ResourceClaim", name, spec=spec, status=status)
        yield pod


def _walk(value: Any) -> int:
    count, stack = 0, [value]
    while stack:
        value, count = stack.pop(), count + 1
        if isinstance(value, dict):
            stack.extend(value.values())
        elif isinstance(value, list):
            stack.extend(value)
    return count


def _seconds(work: Callable[[], object]) -> float:
    """Of processor time. The cycle collector is off for both sides."""
    gc.collect()
    with collector_paused():
        began = time.process_time()
        kept = work()
        took = time.process_time() - began
    del kept
    return took


def _measure(path: Path) -> None:
    """In a process of its own, so that no cache is warm."""
    data = path.read_bytes()
    # The first run pays for fresh memory, which the later ones would get for nothing.
    floor = min(_seconds(lambda: (value := orjson.loads(data), _walk(value))) for _ in range(2))
    ours = _seconds(lambda: round_from([("dump.json", data)]))
    snapshot, settings, objects = Snapshot(), Settings(), orjson.loads(data)["items"]
    for raw in objects[:-1]:
        snapshot.put(raw)
    snapshot.translate(0, settings)
    snapshot.put(objects[-1])
    print(floor, ours, _seconds(lambda: snapshot.translate(0, settings)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1250, 12_500])
    parser.add_argument("--dumps", nargs="+", choices=["full", "bare"], default=["full", "bare"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.measure:
        _measure(flags.measure)
        return
    print("| dump | nodes | pods | MB | load and walk | to a round | ratio | one more pod |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for full in (dump == "full" for dump in flags.dumps):
        for nodes in flags.nodes:
            with TemporaryDirectory() as folder:
                path = Path(folder, "dump.json")
                size = path.write_bytes(
                    orjson.dumps(
                        {"apiVersion": "v1", "items": [*Dump(nodes, full).objects()], "kind": "List"}
                    )
                )
                command = [sys.executable, "-m", "benchmarks.kubernetes", "--measure", str(path)]
                runs = [subprocess.check_output(command).split() for _ in range(flags.runs)]
            floor, ours, again = (min(map(float, column)) for column in zip(*runs, strict=True))
            cells = f"{size / 1e6:.0f} | {floor:.2f} s | {ours:.2f} s | {ours / floor:.1f}"
            cells += f" | {again * 1000:.0f} ms"
            print(f"| {'full' if full else 'bare'} | {nodes:,} | {4 * nodes:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
