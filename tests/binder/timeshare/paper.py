"""A cluster on paper, with its own clock: bindings, evictions and new pods take no time."""

import json
from collections import defaultdict
from itertools import count
from types import SimpleNamespace

from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.objects.kinds import JOB, NODE, POD
from closeknit.binder.metrics import Metrics
from closeknit.binder.observed.view import ClusterView, pods_of
from closeknit.binder.timeshare.policy import TimeSharingPolicy
from closeknit.binder.timeshare.settings import sharing_of
from closeknit.kube.cache import Cache
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import timestamp
from closeknit.solver.api import solve
from deploy.local import objects

ROUND = 360


class Paper:
    def __init__(self, policy="max_min_fairness_perf", **nodes):
        """`Paper(H100=[2, 2])` has the nodes H100-0 and H100-1, with two GPUs each."""
        self.now, self.settings, self.cache = 1_800_000_000, sharing_of(policy), Cache(None)
        self.jobs, self.rates, self.protected, self.lingering = {}, {}, set(), set()
        self.events, self.holds, self.seconds, self.starts = [], {}, defaultdict(float), defaultdict(int)
        self.journal = SimpleNamespace(sharing={}, intents={}, save=lambda: None)
        self._numbers, self._bound_at = count(1), {}
        options = Settings().options.model_copy(update={"effort": 20})
        self._view = ClusterView(self.cache, Settings(frozenset({"closeknit"}), options=options))
        for model, sizes in nodes.items():
            for index, size in enumerate(sizes):
                [node] = objects.node(f"{model}-{index}", model)
                node["metadata"]["labels"] |= {objects.MODEL: model} if model != "plain" else {}
                node["status"]["allocatable"][objects.GPU] = str(size)
                self.put(NODE, node)
        self.restart()

    def restart(self):
        self.journal.sharing = json.loads(json.dumps(self.journal.sharing))
        events = SimpleNamespace(record=lambda pod, reason, message, warning: self.events.append(message))
        term = SimpleNamespace(
            api=self, cache=self.cache, journal=self.journal, events=events, metrics=Metrics()
        )
        term.each = lambda write, items: list(map(write, items))
        self.rounds = TimeSharingPolicy(self.settings, term)

    def call(self, method, path, body=None, *_, **__):
        if method == "GET":
            return {"metadata": {"resourceVersion": "1"}, "items": list(self._reports())}
        if path.endswith("/eviction") and body["metadata"]["name"].split("-")[0] in self.protected:
            raise ApiError(429, "it would violate the pod's disruption budget")
        return {"metadata": {}}

    def _reports(self):
        for name, rates in self.rates.items():
            for pod in self.bound(name)[:1]:
                uid = pod["metadata"]["uid"]
                seconds = self.now - self._bound_at[uid]
                report = {"steps": round(seconds * rates[self.model(name)]), "seconds": seconds}
                yield {"metadata": {"namespace": "default", "name": uid}, "report": report}

    def put(self, kind, object):
        number = str(next(self._numbers))
        made = {"uid": number, "creationTimestamp": timestamp(self.now)}
        self.cache.observe(
            kind, object | {"metadata": made | object["metadata"] | {"resourceVersion": number}}
        )

    def submit(self, name, pods=1, gpus=1, rates=None, spec=None, **annotations):
        """A job with `rates` reports them."""
        stated = {"time_share": "true"} | annotations
        stated = {f"closeknit.io/{key.replace('_', '-')}": str(value) for key, value in stated.items()}
        self.put(JOB, objects.job(name, pods, gpus, stated, **spec or {}))
        self.jobs[name] = self.cache.named(JOB, f"default/{name}")
        self.rates |= {name: rates} if rates else {}
        self._make_pods(name)

    def remove(self, name):
        for pod in self.pods(name):
            self.cache.observe(POD, pod, deleted=True)
        self.cache.observe(JOB, self.jobs.pop(name), deleted=True)

    def _make_pods(self, name):
        job = self.jobs[name]
        template = job["spec"]["template"]
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"]}
        for rank in range(job["spec"]["parallelism"]):
            pod = objects.made("v1", "Pod", f"{name}-{next(self._numbers)}", "default", status={})
            pod["metadata"] |= {
                "labels": {objects.RANK: str(rank)},
                "ownerReferences": [owner | {"controller": True}],
            }
            pod["metadata"]["annotations"] = template["metadata"]["annotations"]
            self.put(POD, pod | {"spec": dict(template["spec"])})

    def pods(self, name):
        return [pod for pod in self.cache.all(POD) if pod["metadata"]["name"].split("-")[0] == name]

    def bound(self, name):
        pods = [pod for pod in self.pods(name) if "deletionTimestamp" not in pod["metadata"]]
        return [pod for pod in pods if pod["spec"].get("nodeName")]

    def model(self, name):
        [model] = {pod["spec"]["nodeName"].split("-")[0] for pod in self.bound(name)} or [None]
        return model

    def running(self):
        return {name: model for name in self.jobs if (model := self.model(name))}

    def settle(self):
        """Pass after pass, as the binder would, until one changes nothing. Gives who then runs."""
        while self._view.catch_up() | self._pass():
            pass
        return self.running()

    def run(self, rounds):
        """Gives who ran in each."""
        history = []
        for _ in range(rounds):
            history.append(self.settle())
            for key in history[-1].items():
                self.seconds[key] += ROUND
            self.now += ROUND
        return history

    def _pass(self):
        found = self._view.translate(self.now)
        amended = self.rounds.amend(found, found.round, self.now)
        self.holds = {gang.name.removeprefix("default/"): gang.hold for gang in amended.round.gangs}
        for gang in amended.stop:
            name = gang.removeprefix("default/")
            for pod in self.bound(name):
                leaving = pod | {"metadata": pod["metadata"] | {"deletionTimestamp": timestamp(self.now)}}
                self.put(POD, leaving) if name in self.lingering else self.cache.observe(
                    POD, pod, deleted=True
                )
            self._make_pods(name)
        asking = any(not gang.hold and not gang.placement for gang in amended.round.gangs)
        placements = solve(amended.round).placements if asking and not amended.stop else ()
        for placement in placements:
            self.starts[placement.gang.removeprefix("default/")] += 1
            for origin, place in zip(pods_of(found, placement.gang), placement.pods, strict=True):
                pod, self._bound_at[origin.uid] = self.cache.get(origin.uid), self.now
                self.put(POD, pod | {"spec": pod["spec"] | {"nodeName": place.node}})
        return bool(amended.stop or placements)

    def tenant(self, name):
        return self.journal.sharing["tenants"][f"default/{name}"]
