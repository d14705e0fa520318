"""The real kube-scheduler, asked which nodes it allows. Its extender notes them and refuses all."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import condition
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import NODES, PODS, VOLUME_CLAIMS, VOLUMES
from closeknit.kube.client.writing import create, delete, patch
from closeknit.kube.kinds import resource_of
from deploy.local.control_plane import until
from deploy.local.objects import made
from tests.scheduler.random_clusters import FIXED, NAMESPACES, SCHEDULER


class _Extender(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.allowed[asked["Pod"]["metadata"]["uid"]] = frozenset(asked["NodeNames"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"NodeNames": []}')

    def log_message(self, *_):
        pass


class Oracle(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), _Extender)
        self.allowed, self._plane, self._api, self._numbers = {}, plane, plane.api, count()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        for name in NAMESPACES:
            with suppress(ApiError):  # nothing here finishes the deletion of a namespace
                self._create(made("v1", "Namespace", name))
        self._api.call("DELETE", NODES.path())
        self._fixed = list(map(self._create, FIXED))
        self._fixed += list_all(self._api, resource_of(made("v1", "Namespace", "")))[0]
        url = f"http://127.0.0.1:{self.server_port}"
        plane.start_scheduler(
            profiles=[{"schedulerName": SCHEDULER, "plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],
            extenders=[{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}],
        )

    def close(self):
        self._plane.stop("kube-scheduler")
        self.shutdown()
        self.server_close()
        self._remove(self._fixed[: len(FIXED)])

    @contextmanager
    def holding(self, cluster):
        """Gives the cluster's objects as the API server has them."""
        created = []
        try:
            created += map(self._create, cluster.objects)
            for pod, status, is_leaving in cluster.running:
                created.append(pod := self._create(pod))
                patch(self._api, PODS, pod, {"status": status}, "status")
                if is_leaving and status["phase"] == "Running":
                    delete(self._api, PODS, pod)
            until(lambda: self._has_settled(cluster), "the volume controller")
            own = {one["metadata"]["uid"] for one in created}
            listed = (
                list_all(self._api, resource)[0] for resource in dict.fromkeys(map(resource_of, created))
            )
            yield [*self._fixed, *(one for some in listed for one in some if one["metadata"]["uid"] in own)]
        finally:
            self._remove(created)

    def _has_settled(self, cluster):
        claims, volumes = (list_all(self._api, resource)[0] for resource in (VOLUME_CLAIMS, VOLUMES))
        bound = {one["metadata"]["name"] for one in claims if one["status"]["phase"] == "Bound"}
        return bound >= set(cluster.bound) and all(one["status"]["phase"] != "Pending" for one in volumes)

    def ask(self, pods):
        """For each pod alone: the pod as admitted, or None, and the nodes that it may have."""
        admitted = [self._submit(pod) for pod in pods]
        uids = {pod["metadata"]["uid"] for pod in admitted if pod}

        def are_judged():
            waiting = list_all(self._api, PODS, selectors={"fieldSelector": "spec.nodeName="})[0]
            return uids <= {pod["metadata"]["uid"] for pod in waiting if condition(pod, "PodScheduled")}

        try:
            until(are_judged, "kube-scheduler")
        finally:
            self._remove(filter(None, admitted))
        return [(pod, self.allowed.pop(pod and pod["metadata"]["uid"], frozenset())) for pod in admitted]

    def accepts(self, places):
        """Whether in some order it would let each of these pods have its node."""
        for at, (_, allowed) in enumerate(self.ask([pod for pod, _ in places])):
            if places[at][1] in allowed:
                with self._running(places[at : at + 1]):
                    if self.accepts(places[:at] + places[at + 1 :]):
                        return True
        return not places

    def accepts_each_as_the_last(self, places):
        for at, place in enumerate(places):
            with self._running(places[:at] + places[at + 1 :]):
                if not self.accepts([place]):
                    return False
        return True

    @contextmanager
    def _running(self, places):
        bound = [self._submit(pod | {"spec": pod["spec"] | {"nodeName": node}}) for pod, node in places]
        try:
            yield
        finally:
            self._remove(bound)

    def admitted(self, pod):
        """As the API server would store it, or None."""
        return self._submit(pod, dry_run=True)

    def _submit(self, pod, dry_run=False):
        metadata = pod["metadata"] | {"name": f"{pod['metadata']['name']}-{next(self._numbers)}"}
        path, query = PODS.path(metadata["namespace"]), {"dryRun": "All" if dry_run else None}
        try:
            return self._api.call("POST", path, pod | {"metadata": metadata}, query)
        except ApiError as error:
            if error.status != 403:
                raise
            return None

    def _create(self, raw):
        if not kinds.kind_of(raw).namespaced:
            raw = raw | {"metadata": raw["metadata"] | {"namespace": None}}
        return create(self._api, resource_of(raw), raw)

    def _remove(self, objects):
        for one in objects:
            delete(self._api, resource_of(one), one, grace=0)
