"""The stages of a JobSet. A replicated job that waits for another to complete never runs beside it."""

from contextlib import suppress

from closeknit.adapters.kubernetes.objects.faults import FAULTS, FieldError
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.objects.requests import requests_of
from closeknit.adapters.kubernetes.workloads.dialects.job import size_of
from closeknit.models.errors import quoted

MAX_JOBS = 1000


def finished_before(spec: Raw) -> dict[str, frozenset[str]]:
    """For each replicated job, those that have completed when it starts."""
    found: dict[str, frozenset[str]] = {}
    if len(jobs := entries(spec, "replicatedJobs")) > MAX_JOBS:
        raise FieldError(spec, "replicatedJobs", f"a JobSet may have {MAX_JOBS:,} replicatedJobs")
    for stated in jobs:
        before = set[str]()
        for one in entries(stated, "dependsOn"):
            if one["name"] not in found:
                raise FieldError(one, "name", f"dependsOn names no earlier job: {quoted(one['name'])}")
            if one["status"] not in ("Ready", "Complete"):
                cause = f"dependsOn is Ready or Complete, not {quoted(one['status'])}"
                raise FieldError(one, "status", cause)
            before |= found[one["name"]] | ({one["name"]} if one["status"] == "Complete" else set())
        if stated["name"] in found:
            raise FieldError(stated, "name", f"two replicatedJobs are named {quoted(stated['name'])}")
        found[stated["name"]] = frozenset(before)
    return found


def pods_in(stated: Raw) -> int:
    return whole(stated, "replicas", 1) * size_of(mapping(stated, "template", "spec"))


def pod_spec_of(stated: Raw) -> Raw:
    return mapping(stated, "template", "spec", "template", "spec")


def _gpus(stated: Raw) -> float:
    """A claim counts as one."""
    spec = pod_spec_of(stated)
    with suppress(*FAULTS):  # reading its pods reports it
        each = sum(requests_of({}, spec).gpus.values()) + len(entries(spec, "resourceClaims"))
        return pods_in(stated) * each
    return float("inf")


def largest(spec: Raw) -> list[Raw]:
    """The replicated jobs of the first stage that has the most GPUs, and of those the most pods."""
    before, jobs = finished_before(spec), entries(spec, "replicatedJobs")
    sizes = {one["name"]: (_gpus(one), pods_in(one)) for one in jobs}
    stages = (
        [one for one in jobs if one["name"] not in over and before[one["name"]] <= over]
        for over in dict.fromkeys(before.values())
    )
    return max(
        stages, key=lambda own: [sum(sizes[one["name"]][n] for one in own) for n in (0, 1)], default=[]
    )
