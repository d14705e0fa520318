"""The round and plan of the API docs."""

from typing import Any


def _gang(name: str, nodes: int) -> dict[str, Any]:
    roles = [{"name": "worker", "replicas": nodes, "gpus": 8}]
    return {"name": name, "topology": {"required": "leaf"}, "roles": roles}


ROUND: dict[str, Any] = {
    "levels": ["leaf"],
    "machines": {"hgx": {"gpus": {"count": 8, "model": "H100", "nvlink": 0}}},
    "defaultMachine": "hgx",
    "nodes": [{"name": "a[1-8]", "topology": {"leaf": "a"}}, {"name": "b[1-7]", "topology": {"leaf": "b"}}],
    "gangs": [_gang("pretrain", 5), _gang("finetune", 4), _gang("distill", 3), _gang("ablation", 3)],
}
"""Best fit starts three of the gangs. 5 + 3 and 4 + 3 fill both leaves."""

_GPUS = [f"gpu-{number}" for number in range(8)]
_PODS = [{"role": "worker", "index": index, "node": f"a{index + 1}", "gpus": _GPUS} for index in range(3)]
PLAN: dict[str, Any] = {"placements": [{"gang": "distill", "pods": _PODS}]}
