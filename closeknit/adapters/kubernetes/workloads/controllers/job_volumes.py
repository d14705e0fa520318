"""The PersistentVolumeClaims that a job states beside its pod template, and its controller mounts."""

from collections.abc import Iterator
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.kinds import Kind

MAX_SHARED = 32
"""Claims that all the pods of a job mount."""


class Mount(NamedTuple):
    volume: str
    claim: str
    template: Raw | None
    """What the claim is made from, unless it exists."""


def own_templates(kind: Kind, spec: Raw) -> list[Raw]:
    """Those of which each pod gets a claim of its own."""
    stated = mapping(spec, "leaderWorkerTemplate") if kind is kinds.LEADER_WORKER_SET else spec
    has_them = kind in (kinds.STATEFUL_SET, kinds.LEADER_WORKER_SET)
    return entries(stated, "volumeClaimTemplates") if has_them else []


def _shared(kind: Kind, name: str, spec: Raw) -> Iterator[Mount]:
    for policy in entries(spec, "volumeClaimPolicies") if kind is kinds.JOB_SET else ():
        for template in entries(policy, "templates"):
            volume = template["metadata"]["name"]
            yield Mount(volume, f"{volume}-{name}", template)
    for number, stated in enumerate(entries(spec, "volumes") if kind is kinds.VOLCANO_JOB else ()):
        volume, claim = f"{name}-pvc-{number}", stated.get("volumeClaimName")
        yield Mount(volume, str(claim or volume), None if claim else {"spec": mapping(stated, "volumeClaim")})


def mounts_of(kind: Kind, name: str, spec: Raw, pod: Raw) -> list[Mount]:
    """JobSet gives a pod only the volumes that its containers mount."""
    if len(mounts := list(_shared(kind, name, spec))) > MAX_SHARED:
        raise ValueError(f"it has {len(mounts):,} volumes, and the limit is {MAX_SHARED}")
    if mounts and kind is kinds.JOB_SET:
        containers = (*entries(pod["spec"], "containers"), *entries(pod["spec"], "initContainers"))
        used = {mount["name"] for one in containers for mount in entries(one, "volumeMounts")}
        return [one for one in mounts if one.volume in used]
    for template in own_templates(kind, spec):
        volume = template["metadata"]["name"]
        mounts.append(Mount(volume, f"{volume}-{pod['metadata']['name']}", template))
    return mounts


def with_mounts(spec: Raw, mounts: list[Mount]) -> Raw:
    """They replace the pod's volumes of the same names."""
    claims = {one.volume: one.claim for one in mounts}
    new = [{"name": name, "persistentVolumeClaim": {"claimName": claim}} for name, claim in claims.items()]
    kept = (one for one in entries(spec, "volumes") if one.get("name") not in claims)
    return spec | {"volumes": [*new, *kept]}
