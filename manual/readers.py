"""How Kubernetes objects and network files are read: the readers' docstrings, less their first lines."""

from importlib import import_module

from manual.text import blocks

_DIALECTS = "workloads.dialects."
_OBJECTS = {
    "Files and a live cluster": "files objects.settings",
    "Nodes": "nodes.hosts objects.gpus",
    "Pods": "pods drafts.priorities translation.budgets",
    "Affinity and spread": "pods.affinities",
    "Jobs that are not yet submitted": "workloads.controllers workloads.admission",
    "Gangs and roles": "gangs",
    "Jobs, Deployments and Kubernetes' own gangs": f"{_DIALECTS}job {_DIALECTS}apps {_DIALECTS}native",
    "JobSet and LeaderWorkerSet": f"{_DIALECTS}job_set {_DIALECTS}leader_worker_set translation.followers",
    "Kubeflow": f"{_DIALECTS}kubeflow workloads.controllers.train_job",
    "Ray": f"{_DIALECTS}ray",
    "Queues": "queues",
    "Kueue": f"{_DIALECTS}kueue queues.kueue",
    "Volcano": f"{_DIALECTS}volcano {_DIALECTS}volcano_job {_DIALECTS}task_topology queues.volcano",
    "KAI": f"{_DIALECTS}kai queues.kai",
    "scheduler-plugins": f"{_DIALECTS}coscheduling",
    "Koordinator": f"{_DIALECTS}koordinator",
    "YuniKorn": f"{_DIALECTS}yunikorn",
    "TopologyIPSort": f"{_DIALECTS}ip_sort",
    "KubeNexus": f"{_DIALECTS}kubenexus",
    "DRA": "devices.dra",
    "Shared GPUs": "devices.sharing devices.sharing.kai devices.sharing.hami devices.sharing.koordinator"
    " devices.sharing.replicas",
    "Pods whose GPUs depend on their node": "translation.variant_choice",
    "Volumes": "volumes",
    "Manifests from a plan": "files.placed",
}
_NETWORKS = {
    "Cables": "fabric.reduction",
    "InfiniBand": "fabric.infiniband",
    "LLDP": "fabric.lldp",
    "Fabric files": "fabric.stored",
    "nvidia-smi": "fabric.nvidia_smi fabric.attach",
    "Slurm's topology": "slurm.switches slurm.blocks",
    "Labels and ConfigMaps": "kubernetes.nodes.network.levels kubernetes.nodes.network.configmap",
    "Names in an export": "writers.branches",
}


def _rules(module: str) -> str:
    _, _, rules = (import_module(module).__doc__ or "").partition("\n\n")
    if not rules:
        raise ValueError(f"the docstring of {module} has only its first line")
    return rules


def _sections(package: str, titles: dict[str, str]) -> str:
    return blocks(
        *(
            blocks(f"### {title}", *(_rules(f"{package}.{name}") for name in names.split()))
            for title, names in titles.items()
        )
    )


def page() -> str:
    return blocks(
        "# How objects and files are read",
        "These are the finer rules behind [Kubernetes](kubernetes.md) and [the network](network.md).",
        "## Kubernetes objects",
        _sections("closeknit.adapters.kubernetes", _OBJECTS),
        "## Networks",
        _sections("closeknit.adapters", _NETWORKS),
    )
