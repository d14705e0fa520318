"""The dice of one tiny round, and the features that it uses."""

import random

_BRINGS = {
    "priority": (),
    "fairness": (),
    "quotas": ("fairness",),
    "limits": ("fairness",),
    "by_model": ("fairness", "quotas", "limits", "models"),
    "reclaim": ("fairness", "quotas", "preemption"),
    "starvation": (),
    "reservations": ("starvation",),
    "preemption": ("priority",),
    "moves": (),
    "disruption": ("priority", "preemption", "moves"),
    "elastic": (),
    "growth": ("elastic",),
    "repair": (),
    "overdue": ("repair",),
    "patience": (),
    "role_topology": (),
    "balance": (),
    "exclusive": (),
    "level_costs": (),
    "side_levels": (),
    "maintenance": (),
    "role_affinity": (),
    "gang_affinity": (),
    "spread": (),
    "models": (),
    "throughput": ("models",),
    "tiers": ("fairness", "models"),
    "nvlink": (),
    "shares": (),
    "nics": (),
    "rails": ("nics",),
    "requests": (),
    "counters": ("requests",),
    "resource_limits": ("fairness", "limits"),
    "flavors": ("fairness", "limits", "resource_limits"),
}
"""What else each feature needs if it is to bind."""

_REFINES = {
    "by_pod": ("gang_affinity",),
    "node_sets": ("spread",),
    "weights": ("role_affinity",),
    "exclusive_slices": ("exclusive",),
    "crossed_slices": ("side_levels",),
}
"""These add fields to the rules of another feature. A round that draws that one has them half of the time."""

FEATURES = (*_BRINGS, *_REFINES)


class Dice(random.Random):
    def __init__(self, seed, features=None):
        super().__init__(seed)
        if features is None:
            features = self.sample(list(_BRINGS), self.choice([0, 2, 3, 4, 5, 6, 6, 8, 8, 12]))
            # Evictions meet nearly every other rule, and the second group seldom binds. Both come up more.
            features += self.choice([[], [], [], [], ["preemption"], ["reclaim"], ["moves"], ["moves"]])
            features += self.sample(["reservations", "patience", "overdue", "balance", "role_affinity"], 1)
            coin = random.Random(f"refined {seed}")
            features += [
                name for name, (base,) in _REFINES.items() if coin.random() < 0.5 and base in features
            ]
        self.features = {name for feature in features for name in (feature, *(_BRINGS | _REFINES)[feature])}
        self.refines = not self.features.isdisjoint(_REFINES)
        self.basics = {}
        self.levels = ["core", "spine", "leaf"][self.choice([0, 1, 1, 2, 2, 2, 3]) :]
        if "crossed_slices" in self.features:
            self.levels = self.levels or ["leaf"]

    def has(self, feature, chance=1.0):
        return feature in self.features and self.random() < chance

    def uses(self, basic, chance=0.5):
        """A round that used every basic rule at once would start next to nothing, so each uses a few."""
        if basic not in self.basics:
            self.basics[basic] = self.random() < (0.2 if self.features else 0.4)
        return self.basics[basic] and self.random() < chance

    def level(self):
        return "clique" if self.has("side_levels", 0.6) else self.choice([*self.levels, *self.levels, "node"])

    def selector(self):
        return self.choice([{"app": "x"}, {"app": "x"}, {"app": "y"}, {}])
