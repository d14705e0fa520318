"""Rounds whose names are hard to lay out."""

MACHINES = {"levels": ["leaf"], "machines": {"m": {"gpus": {"count": 8}}}, "defaultMachine": "m"}


def _gang(name, gpus, node=None, **more):
    placement = [{"role": "w", "index": 0, "node": node}] if node else []
    return {"name": name, "roles": [{"name": "w", "gpus": gpus}], "placement": placement, **more}


def japanese_round():
    """Nodes and gangs have names of 15 characters."""
    nodes = [
        {"name": f"東京第一計算機室の学習ノード{n}", "topology": {"leaf": "東京の第一列"}}
        for n in range(1, 9)
    ]
    return MACHINES | {
        "nodes": nodes,
        "gangs": [_gang(f"大規模言語モデルの事前学習第{n}", 8) for n in range(6)],
    }


def hebrew_round():
    """The small gang moves from the first node to the second, so that the whole one starts."""
    nodes = [{"name": name, "topology": {"leaf": "l"}} for name in ("אלף", "בית")]
    gangs = [_gang("small", 2, "אלף", movable=True), _gang("fixed", 6, "בית"), _gang("whole", 8)]
    return MACHINES | {"nodes": nodes, "gangs": gangs}
