"""The nodes, queues and options of a tiny round."""

MODELS = ["A100", "H100"]
EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule"]


def cluster(dice):
    machines = {f"m{n}": machine(dice) for n in range(2 if dice.has("models") else dice.choice([1, 1, 2, 3]))}
    if dice.has("models", 0.9):
        for each, model, memory in zip(machines.values(), MODELS, ["40Gi", "80Gi"], strict=True):
            each["gpus"] = [gpu | {"model": model, "memory": memory} for gpu in each["gpus"]]
    count = dice.choice([2, 3, 3, 4, 4] if dice.features & {"moves", "preemption"} else [2, 3, 4, 4, 5, 6])
    nodes = [node(dice, f"n{number}", machines) for number in range(count)]
    if dice.has("crossed_slices", 0.7):  # two domains of each tree, which cross
        nodes += [node(dice, f"n{number}", machines) for number in range(count, 4)]
        for number, each in enumerate(nodes[:4]):
            each["topology"] = {level: f"{level[0]}{number // 2}" for level in dice.levels}
            each["topology"]["clique"] = f"k{number % 2}"
    fields = {"levels": dice.levels, "machines": machines, "nodes": nodes, "options": options(dice)}
    if dice.random() < 0.2:
        fields["defaultMachine"] = "m0"
    if dice.levels and dice.uses("boundary", 0.4):
        fields["boundary"] = dice.choice(dice.levels)
    if dice.has("side_levels"):
        fields["sideLevels"] = ["clique"]
    if dice.has("level_costs"):
        fields["levelCosts"] = {level: dice.choice([1, 2, 5]) for level in [*dice.levels, "node"]}
    if dice.has("maintenance"):
        fields["maintenance"] = [
            {"nodes": each["name"], "startsIn": dice.choice([0, 600, 600, 3600])}
            for each in dice.sample(nodes, 2)
        ]
    if dice.has("disruption"):
        fields["disruptionBudgets"] = [{"selector": dice.selector(), "pods": dice.choice([0, 1, 1, 2])}]
    if dice.features & {"quotas", "limits", "tiers"} or dice.has("fairness", 0.8):
        fields["queues"] = queues(dice)
    return fields


def options(dice):
    chosen = {}
    if dice.has("moves", 0.3):
        chosen["moveBudget"] = dice.choice([0, 1, 1, 2])
    if dice.has("patience", 0.5):
        chosen["patience"] = 900
    if dice.has("starvation", 0.15):
        chosen["starvationAfter"] = 0
    if dice.features & {"moves", "preemption"} and dice.random() < 0.2:
        chosen["minRuntime"] = 0
    return chosen


def queues(dice):
    listed = [{"name": name, "weight": dice.choice([0, 1, 1, 1, 2, 3])} for name in "abc"]
    if dice.random() < 0.4:
        listed[0]["parent"] = "c"
        listed[1]["parent"] = dice.choice(["c", "a", None, None])
    for queue in listed:
        if dice.has("quotas", 0.7):
            queue |= {"quota": amount(dice), "borrowing": dice.choice(["preemptible", "preemptible", "any"])}
        if dice.has("limits", 0.5):
            queue["limit"] = amount(dice)
        if dice.has("tiers", 0.7):
            queue["tier"] = dice.choice(["gold", "silver", "bronze"])
    return listed


def amount(dice):
    if dice.has("by_model", 0.7):
        return {
            model: dice.choice([0, 1, 2, 3, 4]) for model in sorted(dice.sample(MODELS, dice.randint(1, 2)))
        }
    return dice.choice([0, 1, 2, 3, 4, 4, 6, 8])


def machine(dice):
    fields = {"resources": {"cpu": dice.choice([4, 6, 8])}, "gpus": gpus(dice)}
    if dice.has("nvlink", 0.3):
        fields["nvswitch"] = True
    if dice.has("nics"):
        switches = dice.choice([[0, 1], [0, 1], [0, 0], [1, None], [0, 1, 1], [0]])
        fields["nics"] = [{"name": f"nic-{n}", "pcie": switch} for n, switch in enumerate(switches)]
        if dice.has("rails", 0.4):
            for nic in fields["nics"]:
                nic["rail"] = dice.choice("012")
    if dice.has("requests"):
        fields["devices"] = [
            {"name": f"part-{n}", "classes": [size], "numa": dice.choice([0, 0, 1, None])}
            for n, size in enumerate(
                dice.choice([["large", "small", "small"], ["large", "small"], ["small"]])
            )
        ]
        for gpu in fields["gpus"]:
            gpu["classes"] = dice.choice([["gpu"], ["gpu"], []])
    if dice.has("counters"):
        fields["counters"] = {"slices": dice.choice([2, 2, 3])}
        for device in fields["devices"] + fields["gpus"][:1]:
            device["consumes"] = {"slices": 1 if "small" in device["classes"] else 2}
    return fields


def gpus(dice):
    counts = [1, 2, 2, 2, 3, 4] if dice.features & {"shares", "requests"} else [1, 2, 2, 3, 4, 4, 4, 4]
    if dice.has("moves"):
        counts = [2, 2, 3, 4]
    kind = {"model": dice.choice(MODELS), "memory": dice.choice(["40Gi", "80Gi", "80Gi"])}
    listed = [{"name": f"gpu-{n}", **kind} for n in range(dice.choice(counts) if dice.random() < 0.97 else 0)]
    for group in ("nvlink", "numa", "pcie"):
        crossing = [dice.choice([0, 0, 1, 1, None]) for _ in range(4)]
        values = dice.choice([[None] * 4, [0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1], crossing])
        for gpu, value in zip(listed, values, strict=False):
            gpu[group] = value
    for gpu in listed:
        if dice.uses("mixed GPUs", 0.3):
            gpu |= {"model": dice.choice([*MODELS, None]), "memory": dice.choice(["40Gi", "80Gi", None])}
        if dice.has("shares") and dice.uses("GPU resources", 0.9):
            gpu["resources"] = {"cores": dice.choice([2, 3, 3]), "slots": 2}
        if dice.uses("peers"):
            gpu["nvlinkPeers"] = [peer["name"] for peer in listed if peer is not gpu and dice.random() < 0.5]
        if dice.has("nvlink", 0.9):
            gpu["nvlinkBandwidth"] = dice.choice(["300GB/s", "900GB/s", "900GB/s"])
    return listed


def node(dice, name, machines):
    topology = {
        level: f"{level[0]}{dice.choice([0, 0, 1, 1, 2] if level == 'leaf' else [0, 0, 0, 1])}"
        for level in dice.levels
        if not dice.uses("missing levels", 0.15)
    }
    if dice.has("side_levels", 0.9):
        topology["clique"] = dice.choice(["k0", "k1"])
    labels = {"pool": dice.choice(["a", "a", "b", None]), "age": dice.choice(["1", "2", "3", "old", None])}
    fields = {"name": name, "topology": topology, "labels": {k: v for k, v in labels.items() if v}}
    if not dice.uses("no machine", 0.1):
        fields["machine"] = dice.choice(list(machines))
    if dice.uses("own hardware", 0.2):
        fields |= dice.choice([{"gpus": gpus(dice)}, {"resources": {"cpu": "2500m", "disk": 1}}])
    if dice.uses("cordons", 0.2):
        fields["unschedulable"] = True
    if dice.uses("taints", 0.4):
        fields["taints"] = [
            {"key": "team", "value": dice.choice("xy"), "effect": effect}
            for effect in dict.fromkeys(dice.sample(EFFECTS, dice.choice([1, 1, 2])))
        ]
    return fields
