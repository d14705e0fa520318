"""The finer fields of the rules between pods, added to a tiny round."""

from tests.reference.tiny_gangs import TOLERATIONS, term

REQUIRED, PREFERRED = (f"{need}DuringSchedulingIgnoredDuringExecution" for need in ("required", "preferred"))


def refine_cluster(dice, cluster):
    for node in cluster["nodes"]:
        if dice.has("weights", 0.25):
            taint = {"key": "grade", "value": dice.choice(["-1", "2", "3", "03", "high"])}
            node["taints"] = [*node.get("taints", ()), taint | {"effect": "NoSchedule"}]
        if dice.has("node_sets", 0.15):
            node |= dice.choice([{"unschedulable": True}, {"taints": [{"key": "team", "value": "x"}]}])
        if node["topology"] and dice.has("by_pod", 0.2):
            del node["topology"][dice.choice(list(node["topology"]))]


def refined(dice, gang):
    if not dice.refines:
        return gang
    for role in gang["roles"]:
        _refine_role(dice, role)
    for rule in (*gang["affinity"], *gang["antiAffinity"]):
        if dice.has("weights", 0.6) or dice.has("by_pod", 0.3):
            rule["weight"] = dice.choice([2, 3, 100])
        if "selector" in rule:
            rule |= {"byPod": dice.has("by_pod", 0.8), "ignoreMissingLevel": dice.has("by_pod", 0.5)}
    if dice.has("by_pod", 0.15 if gang["name"].startswith("r") else 0.6):
        # Followers matter where several gangs state one rule, and few running pods match it.
        dice.choice(gang["roles"])["labels"] = {"app": "z"}
        rule = {"selector": {"app": "z"}, "byPod": True, "required": dice.random() < 0.7}
        gang["affinity"].append(rule | {"level": dice.choice(["node", "node", *dice.levels[-1:]])})
    for rule in gang.get("spread", ()) if dice.has("node_sets") else ():
        rule |= {"required": dice.random() < 0.6, "minDomains": dice.choice([1, 1, 2, 3])}
        rule["roles"] = dice.choice([[], [dice.choice(gang["roles"])["name"]]])
        if dice.random() < 0.7:
            rule["nodes"] = _node_set(dice)
    return gang


def _refine_role(dice, role):
    if dice.has("by_pod", 0.4) or dice.has("node_sets", 0.3):
        role["labels"] = {"app": dice.choice("xy")}
    if dice.has("weights", 0.5):
        terms = [
            {"weight": dice.choice([1, 2, 5]), "preference": term(dice)} for _ in range(dice.randint(1, 3))
        ]
        role["nodeAffinity"] = role.get("nodeAffinity", {}) | {PREFERRED: terms}
    if dice.has("weights", 0.7):
        compared = {
            "key": "grade",
            "operator": dice.choice(["Gt", "Lt"]),
            "value": dice.choice(["0", "2", "3"]),
        }
        role["tolerations"] = [*role.get("tolerations", ()), compared]
    if role["replicas"] > 1 and dice.has("exclusive_slices", 0.8):
        size = 2 if role["replicas"] == 4 and role.get("minReplicas", 0) % 2 == 0 else 1
        first = role.setdefault("slices", [{"size": size}])[0]
        first |= {
            "required": first.get("required") or first.get("preferred") or dice.level(),
            "exclusive": True,
        }


def _node_set(dice):
    fields = {"tolerations": dice.choice([[], [TOLERATIONS[0]], [dice.choice(TOLERATIONS)]])}
    affinity = {REQUIRED: {"nodeSelectorTerms": [term(dice)]}}
    return fields | dice.choice([{}, {}, {"nodeSelector": {"pool": "a"}}, {"nodeAffinity": affinity}])
