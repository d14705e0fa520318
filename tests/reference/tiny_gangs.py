"""The gangs of a tiny round, before any of them is given pods that run."""

from tests.reference.tiny_clusters import MODELS

REQUIREMENTS = [
    {"key": "pool", "operator": "In", "values": ["a"]},
    {"key": "pool", "operator": "In", "values": ["a", "b"]},
    {"key": "pool", "operator": "NotIn", "values": ["b"]},
    {"key": "pool", "operator": "Exists"},
    {"key": "age", "operator": "DoesNotExist"},
    {"key": "age", "operator": "Gt", "values": ["1"]},
    {"key": "age", "operator": "Lt", "values": ["3"]},
]
TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "team", "operator": "Exists"},
    {"key": "team", "value": "x"},
    {"key": "team", "value": "y", "effect": "NoSchedule"},
    {"operator": "Exists", "effect": "PreferNoSchedule"},
]


REQUESTS = [
    {"deviceClass": "small"},
    {"deviceClass": "large"},
    {"deviceClass": "small", "count": "all"},
    {"devices": ["part-0", "part-1"]},
    {"alternatives": [{"name": "one", "deviceClass": "large"}, {"name": "less", "deviceClass": "small"}]},
    {
        "alternatives": [
            {"name": "two", "deviceClass": "small", "count": 2},
            {"name": "any", "devices": ["part-0"]},
        ]
    },
]


def gang(dice, name, sizes, most_pods=4):
    """`sizes` holds the GPUs of each node."""
    roles = [role(dice, "worker", sizes, most_pods)]
    if dice.uses("several roles") or dice.has("role_affinity", 0.6) or dice.has("role_topology", 0.7):
        roles.insert(dice.randint(0, 1), role(dice, "server", sizes, 1 if roles[0]["replicas"] > 2 else 2))
    if all(each.get("minReplicas") == 0 for each in roles):
        del roles[0]["minReplicas"]
    fields = {
        "name": name,
        "roles": roles,
        "topology": topology(dice, roles),
        "labels": {"app": dice.choice("xxy")},
    }
    if dice.features & {"maintenance", "reservations"}:
        fields["duration"] = dice.choice([None, 300, 600, 3600])
    if dice.has("priority"):
        fields["priority"] = dice.choice([0, 1, 1, 2])
    if dice.has("fairness", 0.95):
        fields["queue"] = dice.choice("aaabbbc")
    if any(dice.has(feature, 0.25) for feature in ("quotas", "maintenance", "reservations")):
        fields["preemptible"] = True
    if dice.has("throughput", 0.8):
        fields["throughput"] = dice.choice(
            [{"A100": 1, "H100": 3}, {"A100": 1, "H100": 1.5}, {"A100": 2, "H100": 1.7}, {"H100": 1}]
        )
    if dice.has("spread", 0.6):
        fields["spread"] = [
            {"selector": dice.selector(), "level": dice.level(), "maxSkew": dice.choice([1, 1, 2])}
        ]
    return fields | affinities(dice, [each["name"] for each in roles])


def topology(dice, roles):
    fields = {
        need: dice.level()
        for need in ("required", "preferred")
        if dice.uses(need) or dice.has("side_levels", 0.3)
    }
    if dice.has("moves", 0.3):
        fields[dice.choice(["required", "preferred"])] = dice.level()
    if dice.has("balance", 0.8):
        fields["balance"] = True
    if dice.has("exclusive", 0.35):
        fields["exclusive"] = dice.choice([dice.level(), "node"])
    if dice.has("patience", 0.7):
        fields["patience"] = dice.choice([0, 900, 900, 900, 3600])
    # Without a preferred level, the patience of unlike roles rests on an estimate that is not searched.
    ring = [each for each in roles if each["gpus"]] or roles
    if dice.has("patience") and (len(ring) > 1 or dice.random() < 0.4):
        fields["preferred"] = dice.level()
    return fields


def affinities(dice, names):
    fields = {"affinity": [], "antiAffinity": []}
    for feature, chance in (("role_affinity", 0.8), ("role_affinity", 0.3), ("gang_affinity", 0.7)):
        if dice.has(feature, chance):
            roles = dice.choice([[], names, [dice.choice(names)]])
            rule = {
                "roles": roles,
                "level": dice.choice([dice.level(), "node"]),
                "required": dice.random() < 0.5,
            }
            if feature == "gang_affinity":
                rule["selector"] = dice.selector()
            dice.choice(list(fields.values())).append(rule)
    return fields


def role(dice, name, sizes, most_pods):
    gpus = min(dice.choice([1, 1, 1, 2, 2, 2, 2, 3, 4]), max([1, *sizes]))
    if dice.uses("no GPUs", 0.25) or (name == "server" and dice.random() < 0.4) or dice.has("counters", 0.4):
        gpus = 0
    room = sum(count // gpus for count in sizes) if gpus else most_pods
    replicas = min(dice.choice([1, 1, 2, 2, 2, 3, 4, 4]), most_pods, max(room, 1))
    is_crossed = dice.has("crossed_slices", 0.7)
    if dice.has("balance", 0.7) or is_crossed:
        replicas = min(most_pods, max(room, 1))
    fields = {"name": name, "replicas": replicas, "gpus": gpus}
    if dice.uses("cpu", 0.8) or (not gpus and dice.random() < 0.7):
        fields["resources"] = {"cpu": dice.choice([1, "1500m", 2, 3, 4])}
    if dice.uses("own hardware", 0.1):
        fields["resources"] = {"disk": 1}
    if replicas > 1 and is_crossed:
        fields["slices"] = crossed_slices(dice, replicas)
    elif replicas > 1 and (dice.uses("slices", 0.8) or dice.has("growth", 0.3) or dice.has("repair", 0.2)):
        fields["slices"] = slices(dice, replicas)
    if dice.has("elastic", 0.7):
        run = fields["slices"][0]["size"] if "slices" in fields else 1
        fields["minReplicas"] = dice.choice([0, run, run, run, run, max(run, replicas - run)])
    if dice.has("role_topology", 0.8):
        fields["topology"] = {dice.choice(["required", "preferred"]): dice.level()}
    return fields | selection(dice) | devices(dice, gpus)


def slices(dice, replicas):
    sizes = dice.choice([[2], [2], [2], [4, 2], [2, 2], [2, 1]] if replicas == 4 else [[replicas]])
    needs = [["required"], ["required"], ["preferred"], ["preferred"], ["required", "preferred"]]
    levels = ["clique"] if dice.has("side_levels") else dice.levels
    return [
        {"size": size} | {need: dice.choice([*levels, *levels, "node"]) for need in dice.choice(needs)}
        for size in sizes
    ]


def crossed_slices(dice, replicas):
    """On a level and on a side level: in two entries, or in one that requires one and prefers the other."""
    sizes = dice.choice([[2, 2], [2, 2], [2, 2], [4, 2]] if replicas == 4 else [[replicas] * 2])
    levels = dice.sample([dice.choice(dice.levels), "clique"], 2)
    if dice.random() < 0.2:
        return [{"size": sizes[1], "required": levels[0], "preferred": levels[1]}]
    return [
        {"size": size, dice.choice(["required", "preferred"]): level}
        for size, level in zip(sizes, levels, strict=True)
    ]


def devices(dice, gpus):
    fields = {"locality": {}}
    if gpus and dice.has("shares", 0.6):
        fields |= {"gpus": 1, "gpuShare": dice.choice([0.25, 0.5, 0.5, 0.6, 0.75, 1])}
        if dice.uses("GPU resources", 0.8):
            fields["gpuResources"] = dice.choice([{"cores": 2}, {"cores": 1, "slots": 1}, {"slots": 1}])
        if gpus > 1 and dice.random() < 0.5:
            fields["gpus"] = 2
    if gpus and dice.uses("GPU needs"):
        fields |= dice.choice(
            [{"gpuModels": [dice.choice(MODELS)]}, {"gpuModels": MODELS}, {"gpuMemory": "48Gi"}]
        )
    if gpus and dice.has("tiers", 0.8):
        fields["gpuMemory"] = dice.choice(["20Gi", "30.5Gi", "40Gi", "70Gi"])
    if gpus and dice.has("models", 0.3):
        fields |= dice.choice(
            [{"mixModels": True}, {"mixModels": True}, {"gpuModels": [dice.choice(MODELS)]}]
        )
    if gpus and dice.has("nvlink", 0.5):
        fields["minNvlinkBandwidth"] = dice.choice(["300GB/s", "600GB/s"])
    if dice.uses("locality"):
        kinds = dice.sample(["nvlink", "numa", "pcie"], dice.choice([1, 1, 2]))
        fields["locality"] = dict.fromkeys(kinds, "required")
    if fields.get("gpus") == 2:  # shares of several GPUs cannot require an island
        fields.pop("minNvlinkBandwidth", None)
        fields["locality"].pop("nvlink", None)
    if dice.has("nics", 0.7):
        fields["nics"] = dice.choice([1, 1, 1, 2])
        for kind, feature, chance in (("nic", "nics", 0.25), ("rail", "rails", 0.8)):
            if dice.has(feature, chance):
                fields["locality"][kind] = "required"
    if dice.has("requests", 0.6):
        fields["deviceRequests"] = [{"name": "part"} | dice.choice(REQUESTS)]
        if dice.random() < 0.4:
            fields["deviceRequests"].append({"name": "more", "deviceClass": "gpu" if gpus else "small"})
            if dice.random() < 0.6:
                first = fields["deviceRequests"][0].get("alternatives")
                named = dice.choice([[], [], ["part"]])
                named = [f"part/{first[0]['name']}", "more"] if first and named else named
                fields["deviceMatches"] = [{"attribute": "numa", "requests": named}]
    return fields


def selection(dice):
    fields = {}
    if dice.uses("selectors", 0.25):
        fields["nodeSelector"] = {"pool": dice.choice("aab")}
    if dice.uses("node affinity", 0.3):
        terms = {"nodeSelectorTerms": [term(dice) for _ in range(dice.randint(1, 2))]}
        fields["nodeAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
    if dice.uses("taints"):
        fields["tolerations"] = [dice.choice(TOLERATIONS)]
    return fields


def term(dice):
    fields = {"matchExpressions": dice.sample(REQUIREMENTS, dice.choice([0, 1, 1, 1, 2]))}
    if dice.random() < 0.3:
        operator = dice.choice(["In", "NotIn", "NotIn"])
        fields["matchFields"] = [{"key": "metadata.name", "operator": operator, "values": ["n1"]}]
    return fields
