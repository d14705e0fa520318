"""Small Kubernetes objects, and what becomes of them."""

import json
from datetime import UTC, datetime

from closeknit import solve, verify
from closeknit.adapters.kubernetes import Settings, Snapshot
from closeknit.adapters.kubernetes.objects.settings import FILES, LIVE
from closeknit.adapters.read import round_from
from closeknit.models import Round

NOW = 1_800_000_000
BLOCK, RACK, HOST = (
    "cloud.provider.com/topology-block",
    "cloud.provider.com/topology-rack",
    "kubernetes.io/hostname",
)
GPU = "nvidia.com/gpu"
DRA = "resource.k8s.io/v1"


def ago(seconds):

    return datetime.fromtimestamp(NOW - seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def made(version, kind, name, labels=None, annotations=None, metadata=None, **fields):
    own = {"name": name, "labels": labels or {}, "annotations": annotations or {}} | (metadata or {})
    return {"apiVersion": version, "kind": kind, "metadata": own, **fields}


def node(name, gpus=8, labels=None, ip=None, ready=None, allocatable=None, **spec):
    status = {
        "allocatable": {"cpu": "64", "memory": "512Gi", "pods": "110", GPU: str(gpus)} | (allocatable or {})
    }
    status |= {"addresses": [{"type": "InternalIP", "address": ip}]} if ip else {}
    status |= {"conditions": [{"type": "Ready", **ready}]} if ready else {}
    return made("v1", "Node", name, {HOST: name} | (labels or {}), spec=spec, status=status)


def racks(*sizes, per_block=2):
    """Node `r1n0` is in rack `r1`."""
    return [
        node(f"r{r}n{n}", labels={BLOCK: f"b{r // per_block}", RACK: f"r{r}"})
        for r, size in enumerate(sizes)
        for n in range(size)
    ]


def template(gpus=8, labels=None, annotations=None, requests=None, **spec):
    resources = {"limits": ({GPU: gpus} if gpus else {}) | (requests or {})}
    return {
        "metadata": {"labels": labels or {}, "annotations": annotations or {}},
        "spec": {"containers": [{"name": "c", "resources": resources}]} | spec,
    }


def pod(name, gpus=8, on=None, labels=None, annotations=None, metadata=None, status=None, **spec):
    spec = template(gpus, **spec)["spec"] | ({"nodeName": on} if on else {})
    metadata = {"uid": f"uid-{name}", "creationTimestamp": ago(60)} | (metadata or {})
    return made("v1", "Pod", name, labels, annotations, metadata, spec=spec, status=status or {})


def owned(kind="StatefulSet", name="owner", version="apps/v1"):
    return {"ownerReferences": [{"apiVersion": version, "kind": kind, "name": name, "controller": True}]}


def gang(name, size, minimum=None, on=(), labels=None, **fields):
    """A coscheduling PodGroup and its pods, of which the first are on these nodes."""
    group = made("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, spec={"minMember": minimum or size})
    labels = {"scheduling.x-k8s.io/pod-group": name} | (labels or {})
    nodes = dict(enumerate(on))
    return [group, *(pod(f"{name}-{n}", on=nodes.get(n), labels=labels, **fields) for n in range(size))]


def device(name, capacity=None, fields=None, **attributes):
    typed = {
        key.replace("pcieRoot", "resource.kubernetes.io/pcieRoot"): (
            value
            if isinstance(value, dict)
            else {{int: "int", bool: "bool", str: "string"}[type(value)]: value}
        )
        for key, value in attributes.items()
    }
    sizes = {key: {"value": value} for key, value in (capacity or {}).items()}
    return {"name": name, "attributes": typed, "capacity": sizes} | (fields or {})


def gpu(number, memory="80Gi", model="H100", **more):
    return device(f"gpu-{number}", {"memory": memory}, type="gpu", productName=model, **more)


def resource_slice(on, devices, driver="gpu.nvidia.com", generation=1, count=1, name=None, **spec):
    pool = {"name": on, "generation": generation, "resourceSliceCount": count}
    spec |= {"driver": driver, "nodeName": on, "pool": pool, "devices": devices}
    return made(DRA, "ResourceSlice", name or f"{on}-{driver}-{generation}", spec=spec)


def selectors(*expressions):
    return [{"cel": {"expression": one}} for one in expressions]


def device_class(name="gpu.nvidia.com", driver="gpu.nvidia.com", type="gpu", **spec):
    test = f"device.driver == '{driver}'" + (
        f" && device.attributes['{driver}'].type == '{type}'" if type else ""
    )
    return made(DRA, "DeviceClass", name, spec={"selectors": selectors(test), **spec})


def dra_node(name, devices=None, **fields):
    return [
        node(name, 0, **fields),
        resource_slice(name, devices or [gpu(n, uuid=f"{name}-{n}") for n in range(8)]),
    ]


def request(name="gpus", count=1, where=(), of="gpu.nvidia.com", **more):
    return {
        "name": name,
        "exactly": {"deviceClassName": of, "count": count, "selectors": selectors(*where), **more},
    }


def claim(name, *requests, constraints=(), on=None, has=(), users=()):
    """`has` lists the GPUs that it was given."""
    requests = requests or [request(count=len(has) or 1)]
    raw = made(
        DRA,
        "ResourceClaim",
        name,
        spec={"devices": {"requests": list(requests), "constraints": list(constraints)}},
    )
    if on:
        results = [{"request": "gpus", "driver": "gpu.nvidia.com", "pool": on, "device": one} for one in has]
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}
        allocation = {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}
        raw["status"] = {"allocation": allocation, "reservedFor": [{"name": one} for one in users]}
    return raw


def claiming(name, *claims, **fields):
    return pod(
        name,
        0,
        resourceClaims=[{"name": one, "resourceClaimName": one} for one in claims or [name]],
        **fields,
    )


def flat(objects):
    return [one for item in objects for one in (flat(item) if isinstance(item, list) else [item])]


def snapshot_of(*objects):
    snapshot = Snapshot()
    for raw in flat(objects):
        snapshot.put(raw)
    return snapshot


def translated(*objects, live=True, **settings):
    """The translation builds its round without validating it, so each test does."""
    found = snapshot_of(*objects).translate(NOW, Settings(source=LIVE if live else FILES, **settings))
    assert Round.parse(found.round.model_dump(mode="json")) == found.round
    return found


def only(round):
    (gang,) = round.gangs
    return gang


def solved(round):
    round = round.model_copy(update={"options": round.options.model_copy(update={"effort": 100})})
    plan = solve(round)
    assert verify(round, plan).ok and all("has a ranFor" in warning for warning in plan.warnings)
    return plan


def places(*objects, **settings):
    """The node of each pod that is placed, by its name."""
    found = translated(*objects, **settings)
    plan = solved(found.round)
    return {found.pod(one.gang, p.role, p.index).name: p.node for one in plan.placements for p in one.pods}


def allocations(*objects, **settings):
    """For each claim, its node and what answers each request."""
    found, answers = translated(*objects, **settings), {}
    for placement in solved(found.round).placements:
        for placed in placement.pods:
            for name, results in found.allocations(placement.gang, placed).items():
                answers[name] = sorted(f"{one.request}={one.pool}/{one.device}" for one in results)
    return answers


def holds(*objects, **settings):
    plan = solved(translated(*objects, **settings).round)
    return {one.gang: one.message for one in plan.unplaced if one.reason == "hold"}


def from_files(*objects, levels=None, **texts):
    """The round of a dump of these objects, and of other files."""
    dump = json.dumps({"apiVersion": "v1", "items": flat(objects), "kind": "List"})
    round = round_from([(name, text.encode()) for name, text in ({"dump": dump} | texts).items()], levels)
    assert Round.parse(round.model_dump(mode="json")) == round
    return round


def spans(round):
    """For each gang that is placed, the rack of each pod in the order of ranks, such as `0011`."""
    roles = {gang.name: [role.name for role in gang.roles] for gang in round.gangs}
    return {
        one.gang.removeprefix("default/"): "".join(
            pod.node[1]
            for pod in sorted(one.pods, key=lambda pod: (roles[one.gang].index(pod.role), pod.index))
        )
        for one in solved(round).placements
    }
