"""Small snapshots of a cluster at work, whose futures a reader can work out."""

from closeknit import Round
from closeknit.models import hostlist

HOUR = 3600
NOW = "2027-01-04T00:00:00+01:00"
"""A Monday."""


def snapshot(*gangs, leaves=(4, 4), **fields):
    """The leaves are a, b and so on, and their nodes a1, a2 and so on, of 8 GPUs."""
    nodes = [
        {"name": f"{leaf}[1-{size}]", "topology": {"leaf": leaf}, "gpus": {"count": 8}}
        for leaf, size in zip("abcdefgh", leaves, strict=False)
    ]
    return Round.parse({"levels": ["leaf"], "nodes": nodes, "gangs": gangs, "now": NOW} | fields)


def waiting(name, nodes, duration=None, **fields):
    roles = [{"name": "worker", "replicas": nodes, "gpus": 8}]
    return {"name": name, "duration": duration, "roles": roles} | fields


def running(name, nodes, duration=None, **fields):
    pods = [{"role": "worker", "index": n, "node": node} for n, node in enumerate(hostlist.expand(nodes))]
    return waiting(name, len(pods), duration, placement=pods, **{"ranFor": "1h"} | fields)


def trace_file(folder, rows, header="name,arrival,duration,replicas,gpus,queue"):
    path = folder / "jobs.csv"
    path.write_text("\n".join([header, *rows]) + "\n")
    return path
