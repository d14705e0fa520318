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

_SPREAD = [{"role": "worker", "index": index, "node": node} for index, node in enumerate(["a1", "b1"])]
LIVE: dict[str, Any] = ROUND | {
    "gangs": [
        _gang("finetune", 2) | {"topology": {}, "duration": "6h", "ranFor": "1h", "placement": _SPREAD},
        _gang("pretrain", 8) | {"duration": "1d"},
    ],
    "maintenance": [{"nodes": "b[1-4]", "startsIn": "4h", "duration": "2h"}],
}
"""One gang is spread over both leaves, and the other waits for a whole one."""
TRACE = "name,arrival,start,duration,replicas,gpus\nlarge,0,0,8h,12,8\nsmall,1h,8h,2h,4,8\n"
