"""A small cluster on the real control plane, binders that run as the chart's ServiceAccount, and an audit."""

import json
import signal
import threading
import urllib.request
from collections import Counter, defaultdict
from contextlib import suppress

from prometheus_client.parser import text_string_to_metric_families

from closeknit.binder import registry
from closeknit.binder.journal.store import NAME, read_contents, read_memory
from closeknit.kube.client.connection import connect
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.fetching import get, list_all
from closeknit.kube.client.resources import (
    CLAIMS,
    CONFIG_MAPS,
    EVENTS,
    JOBS,
    LEASES,
    NODES,
    PODS,
    VOLUME_CLAIMS,
    VOLUMES,
    Resource,
)
from closeknit.kube.client.watching import Changed, watch
from closeknit.kube.client.writing import STRATEGIC, delete, patch
from deploy.local import objects
from deploy.local.chart import NAMESPACE, binder_command, binder_pod
from deploy.local.control_plane import free_port, spawn, until
from tests.binder.proxy import Proxy

SLICES = Resource("ResourceSlice", "resource.k8s.io/v1", "resourceslices")
BUDGETS = Resource("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets")
QUICK = ("--patience=0", "--min-runtime=0", "--time-limit=200ms")


class Running:
    """One binder's process."""

    def __init__(self, command, log, port):
        self.process, self._log, self.port = spawn(command, log), log, port

    def get(self, path):
        with (
            suppress(OSError),
            urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=30) as r,
        ):
            return r.read().decode()
        return ""

    def metric(self, name, **labels):
        samples = (
            s for family in text_string_to_metric_families(self.get("/metrics")) for s in family.samples
        )
        return sum(
            s.value for s in samples if s.name == f"closeknit_{name}" and labels.items() <= s.labels.items()
        )

    def ready(self):
        until(lambda: self.process.poll() is not None or self.get("/readyz"), "the binder to be ready")
        assert self.process.poll() is None, self._log.read_text()
        return self

    def logged(self, message):
        lines = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [line for line in lines if line["message"] == message]

    def kill(self, *_):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class World:
    def __init__(self, plane, rendered, folder):
        self.plane, self.api, self._rendered, self._folder = plane, plane.api, rendered, folder
        self.binders, self._proxies, self.overcommits = [], [], []
        self.clear()
        self._auditor = connect(plane.kubeconfig)
        for resource, uses, most in (PODS, _gpus_used, 8), (CLAIMS, _devices_used, 1):
            threading.Thread(target=self._audit, args=(resource, uses, most), daemon=True).start()

    def close(self):
        self._auditor.close()
        for binder in self.binders:
            binder.kill()
        for proxy in self._proxies:
            proxy.shutdown()
            proxy.server_close()
        for log in sorted(self._folder.glob("binder-*.log")):
            print(log.name, log.read_text()[-6000:], sep="\n")
        self.clear()

    def clear(self):
        for resource in (NODES, SLICES, VOLUMES):
            self.api.call("DELETE", resource.path())
        for resource, name in (CONFIG_MAPS, NAME), (LEASES, "closeknit-binder"):
            if found := get(self.api, resource, NAMESPACE, name):
                delete(self.api, resource, found)
        if found := get(self.api, LEASES, registry.NAMESPACE, registry.NAME):
            delete(self.api, LEASES, found)
        self.api.call("DELETE", CLAIMS.path(NAMESPACE))
        self.clear_pods()

    def clear_pods(self):
        for resource in (JOBS, BUDGETS, PODS, CLAIMS, VOLUME_CLAIMS, EVENTS):
            options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
            self.api.call("DELETE", resource.path("default"), options)

        def is_empty():
            left = [(resource, one) for resource in (PODS, CLAIMS, VOLUMES) for one in self.all(resource)]
            for resource, one in left:
                with suppress(ApiError):
                    delete(self.api, resource, one, grace=0)
                    patch(self.api, resource, one, {"metadata": {"finalizers": None}})
            return not left

        until(is_empty, "an empty cluster")

    def proxy(self):
        self._proxies.append(Proxy(self.plane))
        return self._proxies[-1]

    def binder(self, *flags, proxy=None, rendered=None, namespace=NAMESPACE, quick=QUICK):
        account = binder_pod(rendered := rendered or self._rendered)["serviceAccountName"]
        kubeconfig = self.plane.kubeconfig_of(namespace, account, proxy and proxy.server_port)
        command = binder_command(rendered, kubeconfig, port := free_port())
        log = self._folder / f"binder-{len(self.binders)}.log"
        self.binders.append(Running([*command, *quick, *flags], log, port))
        return self.binders[-1]

    def submit(self, *things):
        return objects.submit(
            self.api, [one for thing in things for one in (thing if isinstance(thing, list) else [thing])]
        )

    def nodes(self, *leaves, dra=False):
        """`nodes(2, 3)` makes a0, a1, b0, b1 and b2, under the leaves a and b."""
        for leaf, size in zip("abcdefgh", leaves, strict=False):
            self.submit(*(objects.node(f"{leaf}{index}", leaf, dra=dra) for index in range(size)))

    def occupy(self, *nodes):
        """With a pod of another scheduler on each."""
        pods = [objects.gang(f"on-{node}", 1, scheduler="other")[0] for node in nodes]
        self.submit(
            *(pod | {"spec": pod["spec"] | {"nodeName": node}} for pod, node in zip(pods, nodes, strict=True))
        )

    def set_ready(self, node, status):
        ready = {"type": "Ready", "status": status, "lastTransitionTime": timestamp()}
        self.set_status(NODES, node, conditions=[ready])

    def all(self, resource):
        return list_all(self.api, resource, None if resource in (NODES, VOLUMES) else "default")[0]

    def get(self, resource, name):
        return get(self.api, resource, None if resource is NODES else "default", name)

    def delete(self, resource, name):
        delete(self.api, resource, self.get(resource, name))

    def set_status(self, resource, name, **status):
        patch(self.api, resource, self.get(resource, name), {"status": status}, "status", style=STRATEGIC)

    def pods(self, gang):
        """By rank, without those that are leaving."""
        pods = [
            pod for pod in self.all(PODS) if _gang(pod) == gang and "deletionTimestamp" not in pod["metadata"]
        ]
        return sorted(pods, key=lambda pod: int(pod["metadata"]["labels"].get(objects.RANK, 0)))

    def places(self, gang):
        return [node for pod in self.pods(gang) if (node := pod["spec"].get("nodeName"))]

    def bound(self, gang, size):
        return until(lambda: len(places := self.places(gang)) == size and places, f"{gang} to be bound")

    def told(self, gang, words):
        """The message on a waiting pod, once it has these words."""

        def message():
            conditions = (c for pod in self.pods(gang) for c in pod["status"].get("conditions", ()))
            return next((c["message"] for c in conditions if words in c.get("message", "")), None)

        return until(message, f"{gang} to be told of {words}")

    def events(self, reason):
        return [event["message"] for event in self.all(EVENTS) if event["reason"] == reason]

    def journal(self):
        return read_contents(get(self.api, CONFIG_MAPS, NAMESPACE, NAME))

    def memory(self):
        return read_memory(get(self.api, CONFIG_MAPS, NAMESPACE, NAME))

    def faults(self):
        """Judged from the raw objects, with none of the binder's logic."""
        pods = [pod for pod in self.all(PODS) if "deletionTimestamp" not in pod["metadata"]]
        claims, nodes = self.all(CLAIMS), {node["metadata"]["name"] for node in self.all(NODES)}
        bound = {pod["metadata"]["uid"]: pod for pod in pods if pod["spec"].get("nodeName")}
        faults, gangs = [], defaultdict(list)
        for pod in bound.values():
            is_steered = "binder.closeknit.io/pinned" in pod["metadata"].get("annotations", {})
            if pod["spec"]["schedulerName"] == "closeknit" or is_steered:
                gangs[_gang(pod)].append(pod)
        for gang, own in gangs.items():
            size = self._size(own[0])
            if sum(pod["spec"]["nodeName"] in nodes for pod in own) < size:
                faults.append(f"{gang} is partly bound")
        served = set()
        for claim in claims:
            name, status = claim["metadata"]["name"], claim.get("status", {})
            users = [bound.get(user["uid"]) for user in status.get("reservedFor", ())]
            if not status.get("allocation"):
                faults += [f"{name} keeps a finalizer"] * bool(claim["metadata"].get("finalizers"))
            elif not users or not all(users):
                faults.append(f"{name} has leaked")
            elif {pool for pool, _ in _devices_used(claim)} != {pod["spec"]["nodeName"] for pod in users}:
                faults.append(f"{name} is on another node than its pod")
            else:
                served.update(pod["metadata"]["uid"] for pod in users)
        unserved = [
            pod for uid, pod in bound.items() if pod["spec"].get("resourceClaims") and uid not in served
        ]
        faults += [f"{pod['metadata']['name']} is bound without its claim" for pod in unserved]
        faults += _overcommits(map(_gpus_used, bound.values()), 8)
        return faults + _overcommits(map(_devices_used, claims), 1)

    def _size(self, pod):
        stated = pod["metadata"]["labels"].get(f"{objects.GROUP}/min-available")
        return int(stated or self.get(JOBS, _gang(pod))["spec"]["parallelism"])

    def settles(self, raced=False):
        """Nothing is wrong now. Unless another scheduler raced us, nothing was ever overcommitted."""

        def is_settled():
            journal = self.journal()
            return not journal.intents and all(one.whole for one in journal.attempts) and not self.faults()

        try:
            until(is_settled, "things to settle")
        except TimeoutError:
            raise AssertionError((self.faults(), self.journal())) from None
        assert raced or not self.overcommits
        assert not [
            line for binder in self.binders for line in binder.logged("a pass failed") if "exception" in line
        ]

    def _audit(self, resource, uses, most):
        used = {}
        for news in watch(self._auditor, resource, "default"):
            if isinstance(news, Changed):
                used[news.object["metadata"]["uid"]] = Counter() if news.deleted else uses(news.object)
            else:
                used = {one["metadata"]["uid"]: uses(one) for one in news.objects}
            self.overcommits += _overcommits(used.values(), most)


def _gang(pod):
    labels = pod["metadata"].get("labels", {})
    return labels.get(f"{objects.GROUP}/name") or labels.get("batch.kubernetes.io/job-name")


def _gpus_used(pod):
    gpus = int(pod["spec"]["containers"][0]["resources"].get("limits", {}).get(objects.GPU, 0))
    runs = pod["spec"].get("nodeName") and pod["status"].get("phase") not in ("Succeeded", "Failed")
    return Counter({pod["spec"]["nodeName"]: gpus} if runs else {})


def _devices_used(claim):
    results = claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", ())
    return Counter((result["pool"], result["device"]) for result in results)


def _overcommits(uses, most):
    return [f"{what} is overcommitted" for what, count in sum(uses, Counter()).items() if count > most]
