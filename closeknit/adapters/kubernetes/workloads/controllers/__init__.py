"""What the controllers would make of manifests that have not been submitted: pods, above all.

A job that has no pods in the files, and has not ended, gets those that its controller would make, with the
volume claims that it would add. A suspended job has none, but with Kueue's `queue-name` it is planned as it
will be once admitted. All manifests together may make 200,000 pods, and past that the largest wait.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of, field_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, texts
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.store import Key, Store
from closeknit.adapters.kubernetes.objects.vocabulary.findings import findings, has_template
from closeknit.adapters.kubernetes.workloads import suspension
from closeknit.adapters.kubernetes.workloads.controllers import job_volumes, ray_jobs, train_job
from closeknit.adapters.kubernetes.workloads.dialects import DIALECTS, job_set
from closeknit.adapters.kubernetes.workloads.dialects.dialect import PodTemplate
from closeknit.models.errors import Place, spell

MAX_PODS = 200_000
"""Of all manifests together."""
_BECOMES = {
    kinds.TRAIN_JOB: train_job.objects_of,
    kinds.RAY_JOB: ray_jobs.of_job,
    kinds.RAY_SERVICE: ray_jobs.of_service,
}
"""The kinds whose controllers make other objects, which then make the pods."""
_DIALECT_OF = {kind: dialect for dialect in DIALECTS for kind in dialect.pods_of}
JOB_KINDS = frozenset((*_BECOMES, *_DIALECT_OF))

_ENDED = ("Complete", "Completed", "Succeeded", "Failed", "Aborted", "Terminated")
_CHANNEL_CLASS = "compute-domain-default-channel.nvidia.com"


class ManifestFault(NamedTuple):
    cause: str
    place: Place = ()
    field: tuple[Raw, str] | None = None
    """The mapping and key at fault, where the place is not known."""

    def __str__(self) -> str:
        return ": ".join(filter(None, ("cannot be read", spell(self.place), self.cause)))


class Controllers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._counts: dict[Key, int] = {}
        self._parents: dict[Key, Key] = {}
        self._stated = [*store.all(kinds.POD).items()]
        self.refused: dict[Key, ManifestFault] = {}
        """The manifests that cannot be read."""
        self.idle: dict[Key, str] = {}
        """Those that are sound and get no pods, and why."""
        self.too_large: Raw | None = None
        """The first that passes the limit."""

    def run(self) -> None:
        for key, raw in self._new(kinds.COMPUTE_DOMAIN, ""):
            self._try(self._channel, key, raw)
        for kind in _BECOMES:
            label = job_set.DIALECT.job_label if kind is kinds.TRAIN_JOB else "owner"
            for key, raw in self._new(kind, label):
                self._try(self._children, key, raw)
        jobs = [job for kind, dialect in _DIALECT_OF.items() for job in self._new(kind, dialect.job_label)]
        for key, raw in jobs:
            self._try(self._count, key, raw)
        left_out = self._past_the_limit()
        for key, raw in jobs:
            if key in left_out:
                self.too_large = self.too_large or raw
                cause = f"it takes the manifests past their limit of {MAX_PODS:,} pods"
                self.refused[self._given(key)] = ManifestFault(cause)
            elif key in self._counts:
                self._try(self._pods, key, raw)
        self._priority_classes()

    def _given(self, key: Key) -> Key:
        """The manifest that an object comes from."""
        return self._parents.get(key, key)

    def _try(self, make: Callable[[Key, Raw], None], key: Key, raw: Raw) -> None:
        given = self._given(key)
        try:
            if _has_ended(raw) or _is_owned(raw):
                return
            if cause := suspension.why_idle(given, raw, self._deactivated):
                self.idle[given] = cause
            elif finding := next(findings(key.kind, raw), None):
                self.refused[given] = ManifestFault(finding.cause, finding.place)
            else:
                make(key, raw)
        except FAULTS as fault:
            self.refused[given] = ManifestFault(cause_of(fault), field=field_of(fault))

    @cached_property
    def _deactivated(self) -> set[Key]:
        return suspension.deactivated(self._store)

    @cached_property
    def _labels(self) -> set[tuple[str, str, str]]:
        """The namespace, the label and the name of each job that has pods, or a job that makes them."""
        wanted, found = {dialect.job_label for dialect in DIALECTS}, set()
        children = (self._store.all(kind).items() for kind in (kinds.JOB, kinds.RAY_CLUSTER))
        for (namespace, _), raw in self._stated:
            with suppress(*FAULTS):
                labels = texts(raw["metadata"], "labels")
                found |= {(namespace, key, labels[key]) for key in wanted & labels.keys()}
        for (namespace, _), raw in chain(self._stated, *children):
            with suppress(*FAULTS):
                owners = entries(raw["metadata"], "ownerReferences")
                is_pod = raw.get("kind", "Pod") == "Pod"
                makers = (one for one in owners if is_pod or one["kind"].startswith("Ray"))
                found |= {(namespace, "owner", f"{one['kind']}/{one['name']}") for one in makers}
        return found

    def _new(self, kind: Kind, label: str) -> Iterator[tuple[Key, Raw]]:
        """Those without pods. Where no label would tell, those that no API server has seen."""
        for (namespace, name), raw in list(self._store.all(kind).items()):
            if not label:
                has_pods = "uid" in raw["metadata"] and kind is not kinds.COMPUTE_DOMAIN
            else:
                marks = {(namespace, label, name), (namespace, "owner", f"{kind.name}/{name}")}
                has_pods = not marks.isdisjoint(self._labels)
            if not has_pods:
                yield Key(kind, namespace, name), raw

    def _channel(self, key: Key, raw: Raw) -> None:
        template = key.namespace, mapping(raw, "spec", "channel", "resourceClaimTemplate")["name"]
        if self._store.get(kinds.CLAIM_TEMPLATE, *template) is None:
            devices = {"requests": [{"name": "channel", "exactly": {"deviceClassName": _CHANNEL_CLASS}}]}
            raw = {"apiVersion": "resource.k8s.io/v1", "metadata": {}, "spec": {"spec": {"devices": devices}}}
            self._store.put_as(kinds.CLAIM_TEMPLATE, template, raw)

    def _children(self, parent: Key, raw: Raw) -> None:
        """They carry its labels and annotations. One that the files hold already stands."""
        kind, own = parent.kind, raw["metadata"]
        if kind is kinds.TRAIN_JOB and self._store.get(kinds.JOB_SET, parent.namespace, parent.name):
            return
        if not (children := _BECOMES[kind](parent, raw, self._store)):
            self.idle[parent] = "uses a cluster that exists"
        for key, child in children.items():
            if self._store.get(*key) is None:
                stated = mapping(child, "metadata")
                marks = {part: texts(stated, part) | texts(own, part) for part in ("labels", "annotations")}
                metadata = marks | {"name": key.name, "creationTimestamp": own.get("creationTimestamp")}
                header = {"apiVersion": f"{key.kind.group}/{key.kind.versions[0]}", "kind": key.kind.name}
                self._parents[key] = parent
                self._store.put_as(key.kind, key[1:], child | header | {"metadata": metadata})

    def _count(self, key: Key, raw: Raw) -> None:
        """A pod with several claims of its own counts once for each."""
        dialect = _DIALECT_OF[key.kind]
        spec = dialect.spec_of(raw)
        self._counts[key] = dialect.count(spec) * max(1, len(job_volumes.own_templates(key.kind, spec)))

    def _past_the_limit(self) -> set[Key]:
        """The largest are left out, so that one mistyped number keeps no other job waiting."""
        jobs = sorted(self._counts, key=self._counts.__getitem__)
        totals = accumulate(self._counts[job] for job in jobs)
        return {job for job, total in zip(jobs, totals, strict=True) if total > MAX_PODS}

    def _pods(self, key: Key, raw: Raw) -> None:
        kind, namespace, name = key
        if not has_template(kind, raw):
            raise ValueError("its spec describes no pods")
        dialect = _DIALECT_OF[kind]
        if not (made := list(dialect.pods_of[kind](name, dialect.spec_of(raw)))):
            self.idle[self._given(key)] = "has no replicas"
        pods = [_pod(one, raw, namespace, inherits=not dialect.job_label) for one in made]
        for pod in pods:
            self._mount(job_volumes.mounts_of(kind, name, raw["spec"], pod), pod)
        for pod in pods:
            metadata = pod["metadata"]
            while self._store.get(kinds.POD, namespace, metadata["name"]):
                metadata["name"] += "-new"
            self._store.put_as(kinds.POD, (namespace, metadata["name"]), pod)

    def _mount(self, mounts: list[job_volumes.Mount], pod: Raw) -> None:
        namespace = pod["metadata"]["namespace"]
        for _, name, template in mounts:
            if template is not None and not self._store.get(kinds.VOLUME_CLAIM, namespace, name):
                metadata = mapping(template, "metadata") | {"name": name, "namespace": namespace}
                claim = {"metadata": metadata, "spec": mapping(template, "spec")}
                self._store.put_as(kinds.VOLUME_CLAIM, (namespace, name), claim)
        if mounts:
            pod["spec"] = job_volumes.with_mounts(pod["spec"], mounts)

    def _priority_classes(self) -> None:
        """A dump seldom has the PriorityClasses, but its pods tell their values."""
        for _, raw in self._stated:
            spec = raw.get("spec")
            if type(spec) is not dict or type(name := spec.get("priorityClassName")) is not str:
                continue
            value = spec.get("priority")
            if value is not None and self._store.get(kinds.PRIORITY_CLASS, "", name) is None:
                self._store.put_as(kinds.PRIORITY_CLASS, ("", name), {"metadata": {}, "value": value})


def _has_ended(raw: Raw) -> bool:
    status = mapping(raw, "status")
    states = [one.get("type") for one in entries(status, "conditions") if one.get("status") == "True"]
    states += mapping(status, "state").get("phase"), status.get("jobDeploymentStatus")
    return "deletionTimestamp" in raw["metadata"] or any(state in _ENDED for state in states)


def _is_owned(raw: Raw) -> bool:
    """By a job that makes the same pods."""
    owners = entries(raw["metadata"], "ownerReferences")
    return any(one.get("kind") in ("JobSet", "MPIJob", "Deployment") for one in owners)


def _pod(made: PodTemplate, job: Raw, namespace: str, inherits: bool) -> Raw:
    spec, stated, own = mapping(made.template, "spec"), mapping(made.template, "metadata"), job["metadata"]
    if not entries(spec, "containers"):
        raise ValueError(f"the template of {made.name} has no containers")
    owner = {"apiVersion": job["apiVersion"], "kind": job["kind"], "name": own["name"], "controller": True}
    passed = own if inherits else {}
    metadata = {
        "name": made.name,
        "namespace": namespace,
        "labels": texts(passed, "labels") | texts(stated, "labels") | made.labels,
        "annotations": texts(passed, "annotations") | texts(stated, "annotations") | dict(made.annotations),
        "ownerReferences": [owner],
        "creationTimestamp": own.get("creationTimestamp"),
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
