"""Random small clusters, and pods with the fields that kube-scheduler's filters read."""

from random import Random

from tests.adapters.kubernetes.builders import GPU, HOST, made, node
from tests.adapters.kubernetes.storage import (
    DRIVER,
    STORAGE,
    ZONE,
    capacity,
    claim,
    csi_node,
    mounting,
    storage_class,
    volume,
)

SCHEDULER = "compared"
HOME, AWAY, LIMITED = NAMESPACES = "compared-home", "compared-away", "compared-limited"
_GROUP = "pod-group.scheduling.sigs.k8s.io"
REQUIRED, PREFERRED = (f"{need}DuringSchedulingIgnoredDuringExecution" for need in ("required", "preferred"))

_RACK, _OLD_ZONE = "example.com/rack", "failure-domain.beta.kubernetes.io/zone"
_ZONES, _APPS, _POOLED = ("z0", "z1", "z2"), ("x", "y", "z"), "pool.example.com"
_MODES = "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"


def inside(namespace, raw):
    return raw | {"metadata": raw["metadata"] | {"namespace": namespace}}


_TOLERANT = {"nodeSelector": {"pool": "a"}, "tolerations": [{"key": "own", "operator": "Exists"}]}
_IN_ZONES = [{"matchLabelExpressions": [{"key": ZONE, "values": ["z0", "z1"]}]}]
FIXED = [
    made(
        "node.k8s.io/v1",
        "RuntimeClass",
        "boxed",
        handler="box",
        overhead={"podFixed": {"cpu": "2"}},
        scheduling=_TOLERANT,
    ),
    inside(
        LIMITED,
        made("v1", "LimitRange", "cpu", spec={"limits": [{"type": "Container", "min": {"cpu": "1"}}]}),
    ),
    made(STORAGE, "CSIDriver", _POOLED, spec={"storageCapacity": True}),
    storage_class("premade"),
    storage_class("zonal", DRIVER, allowedTopologies=_IN_ZONES),
    storage_class("pooled", _POOLED),
    storage_class("eager", DRIVER, volumeBindingMode="Immediate"),
]
"""What all clusters have. The API server's admission plugins would lag behind changes to these."""


class Cluster(Random):
    """Its seed settles all of it."""

    def __init__(self, seed):
        super().__init__(seed)
        self.names = [f"n{number}" for number in range(self.randint(3, 6))]
        self._racks_nest, self._gaps = self.chance(0.8), self.choice((0, 0, 0.2))
        self._apps = self.choice((_APPS, "xxxxxy"))
        """Skews arise only where most pods match."""
        self.bound, self.unbound = [], []
        """The names of claims."""
        self.objects = [*map(self._node, self.names), *(inside(HOME, one) for one in self._storage())]
        self.running = [self._running(f"old{number}") for number in range(self.randint(1, 12))]
        """Each pod with its status, and whether it is being deleted."""

    def chance(self, share):
        return self.random() < share

    def some(self, **fields):
        """Each value is a chance and a choice."""
        return {key: self.choice(values) for key, (share, values) in fields.items() if self.chance(share)}

    def _node(self, name):
        zone = self.choice(_ZONES)
        rack = f"{zone if self._racks_nest else ''}r{self.randrange(2)}"
        labels = {ZONE: zone, _RACK: rack, "pool": self.choice("aab"), "size": self.choice("123")}
        labels = {key: value for key, value in labels.items() if not self.chance(self._gaps)}
        effect = self.choice(("NoSchedule", "NoExecute", "PreferNoSchedule"))
        taints = [{"key": "own", "value": self.choice("pq"), "effect": effect}] * self.chance(0.3)
        taints += [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}] * (
            cordoned := self.chance(0.08)
        )
        room = {"cpu": self.choice(("6", "12")), "pods": self.choice(("3", "110", "110"))}
        return node(
            name,
            self.choice((0, 4, 4)),
            labels,
            None,
            {"status": "True"},
            room,
            taints=taints,
            unschedulable=cordoned,
        )

    # Volumes

    def _storage(self):
        """Two faults of kube-scheduler are kept out.

        It heeds no zone label of a volume that is still free, and it counts a volume twice if the pod's
        node has it attached and no pod there uses it.
        """
        yield from (csi_node(name, self.randint(0, 3)) for name in self.names if self.chance(0.5))
        yield from (capacity(zone, self.randint(1, 4), "pooled") for zone in _ZONES if self.chance(0.6))
        for number in range(self.randint(0, 6)):
            of = self.choice(("premade",) * 4 + ("zonal",))
            yield volume(f"free{number}", of=of, size=self.randint(1, 3), **self._reach())
        for name in (f"bound{number}" for number in range(5)):
            zones = {self.choice((ZONE, _OLD_ZONE)): "__".join(self.sample(_ZONES, self.randint(1, 2)))}
            mode, reach = self.choice(_MODES), self.choice(({}, {}, self._reach(), {"labels": zones}))
            yield volume(name, of="", mode=mode, claimRef={"namespace": HOME, "name": name}, **reach)
            yield claim(name, "", mode=mode, volumeName=name)
            self.bound.append(name)
        for name in (f"open{number}" for number in range(4)):
            of = self.choice(("premade", "premade", "premade", "zonal", "zonal", "pooled", "eager"))
            selected = {"volume.kubernetes.io/selected-node": self.choice(self.names)}
            is_selected = of in ("zonal", "pooled") and self.chance(0.2)
            yield claim(name, of, self.randint(1, 3), annotations=selected if is_selected else None)
            self.unbound.append(name)
        yield volume("small", of="")
        yield claim("stuck", "", 2, volumeName="small")  # its binding never completes
        self.unbound.append("stuck")
        left = {"nodeName": self.choice(self.names), "source": {"persistentVolumeName": "small"}}
        yield made(STORAGE, "VolumeAttachment", "small", spec=left | {"attacher": DRIVER})

    def _reach(self):
        return (
            {"on": self.choice(self.names)} if self.chance(0.7) else {"on": self.choice(_ZONES), "key": ZONE}
        )

    # Pods

    def _plain(self, name, namespace):
        limits = self.some(cpu=(0.8, "123")) | self.some(**{GPU: (0.4, "12")})
        spec = {"schedulerName": SCHEDULER, "containers": [self._container("main", limits)]}
        labels = {"app": self.choice(self._apps)} | self.some(rev=(0.7, "12"))
        return inside(namespace, made("v1", "Pod", name, labels, spec=spec))

    def _container(self, name, limits):
        return {"name": name, "image": "app", "resources": {"limits": limits}}

    def _running(self, name):
        pod = self._plain(name, self.choice((HOME, HOME, HOME, AWAY)))
        spec, status = pod["spec"], {"phase": self.choice(("Running",) * 9 + ("Succeeded",))}
        spec |= {"nodeName": self.choice(self.names)} | self.some(schedulerName=(0.4, ["another"]))
        if self.chance(0.4):
            pod["metadata"]["labels"] |= {f"{_GROUP}/name": "old", f"{_GROUP}/min-available": "1"}
        for share, add in (
            (0.15, self._anti_affinity),
            (0.1, self._affinity),
            (0.1, self._spread),
            (0.25, self._port),
        ):
            if self.chance(share):
                add(spec)
        if pod["metadata"]["namespace"] == HOME and self.chance(0.5):
            spec["volumes"] = mounting(*self.sample(self.bound, self.randint(1, 2)))
        if self.chance(0.25):
            spec["containers"].insert(0, self._container("agent", {}))
            sizes = {
                "allocatedResources": {"cpu": self.choice("14")},
                "resources": {"requests": {"cpu": self.choice("14")}},
            }
            status["containerStatuses"] = [{"name": "agent", "resources": {}}, {"name": "main"} | sizes]
            status["conditions"] = [
                {
                    "type": "PodResizePending",
                    "status": "True",
                    "reason": self.choice(("Deferred", "Infeasible")),
                }
            ]
        return pod, status, self.chance(0.15)

    def waiting(self, name, claims):
        """A pod that may mount some of these claims."""
        pod = self._plain(name, self.choice((HOME,) * 8 + (AWAY, LIMITED)))
        spec, at_home = pod["spec"], pod["metadata"]["namespace"] == HOME
        for share, add in (
            (0.25, self._affinity),
            (0.25, self._anti_affinity),
            (0.4, self._spread),
            (0.3, self._node_affinity),
            (0.4, self._toleration),
            (0.15, self._port),
            (0.15, self._more_requests),
            (0.15, self._preferences),
        ):
            if self.chance(share):
                add(spec)
        if at_home and self.chance(0.35):
            spec["volumes"] = mounting(*self.sample(claims, self.choice((1, 1, 2))))
        spec |= self.some(runtimeClassName=(0.08, ["boxed"]))
        return pod

    def several(self, is_gang):
        """Three waiting pods of two sorts. Their claims are bound, since nothing here would bind them."""
        sorts = [inside(HOME, self.waiting("", self.bound)) for _ in range(2)]
        labels = {f"{_GROUP}/name": "new", f"{_GROUP}/min-available": "3"} if is_gang else {}
        return [
            pod | {"metadata": pod["metadata"] | {"name": name, "labels": pod["metadata"]["labels"] | labels}}
            for name, pod in zip("pqr", self.choices(sorts, k=3), strict=True)
        ]

    def _selector(self):
        among = {"key": "app", "operator": self.choice(("In", "NotIn")), "values": self.sample(_APPS, 2)}
        has = {"key": "app", "operator": "Exists"}
        plain = [{"matchLabels": {"app": self.choice(self._apps)}}] * 6
        return {
            "labelSelector": self.choice(
                (*plain, {"matchExpressions": [among]}, {"matchExpressions": [has]}, {})
            )
        }

    def _term(self):
        term = self._selector() | {"topologyKey": self.choice((HOST, HOST, ZONE, ZONE, _RACK, "pool"))}
        term |= self.some(namespaces=(0.15, ([AWAY], [HOME, AWAY])))
        term |= self.some(
            namespaceSelector=(0.1, ({}, {"matchLabels": {"kubernetes.io/metadata.name": AWAY}}))
        )
        return term | (
            {self.choice(("matchLabelKeys", "mismatchLabelKeys")): ["rev"]} if self.chance(0.15) else {}
        )

    def _between(self, spec, field):
        terms = [self._term() for _ in range(self.choice((1, 1, 2)))]
        spec.setdefault("affinity", {})[field] = {REQUIRED: terms}

    def _affinity(self, spec):
        self._between(spec, "podAffinity")

    def _anti_affinity(self, spec):
        self._between(spec, "podAntiAffinity")

    def _spread(self, spec):
        policies = 0.4, ("Honor", "Ignore")
        spec["topologySpreadConstraints"] = [
            {"topologyKey": key, "maxSkew": self.choice((1, 1, 2)), "whenUnsatisfiable": "DoNotSchedule"}
            | self._selector()
            | self.some(
                minDomains=(0.5, (2, 3, 5)),
                nodeAffinityPolicy=policies,
                nodeTaintsPolicy=policies,
                matchLabelKeys=(0.15, [["rev"]]),
            )
            for key in self.sample((HOST, ZONE, _RACK), self.choice((1, 1, 2)))
        ]

    def _node_term(self):
        needs = (
            {
                "key": ZONE,
                "operator": self.choice(("In", "NotIn")),
                "values": self.sample(_ZONES, self.randint(1, 2)),
            },
            {"key": "size", "operator": self.choice(("Gt", "Lt")), "values": ["2"]},
            {"key": _RACK, "operator": self.choice(("Exists", "Exists", "DoesNotExist"))},
        )
        named = {
            "key": "metadata.name",
            "operator": self.choice(("In", "NotIn")),
            "values": [self.choice(self.names)],
        }
        return {"matchFields": [named]} if self.chance(0.2) else {"matchExpressions": [self.choice(needs)]}

    def _node_affinity(self, spec):
        if self.chance(0.4):
            spec["nodeSelector"] = {"pool": self.choice("aab")}
        else:
            terms = [self._node_term() for _ in range(self.randint(1, 2))]
            spec.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}

    def _toleration(self, spec):
        exists = {"operator": "Exists"}
        stated = self.choice((exists, exists | {"key": "own"}, {"key": "own", "value": "p"}))
        spec["tolerations"] = [stated | self.some(effect=(0.3, ("NoSchedule", "NoExecute")))]

    def _port(self, spec):
        port = self.some(hostIP=(0.5, ("0.0.0.0", "10.0.0.1", "10.0.0.2")), protocol=(0.2, ["UDP"]))
        spec |= self.some(hostNetwork=(0.3, [True]))
        spec["containers"][0]["ports"] = [
            port | {"containerPort": 80} | ({} if "hostNetwork" in spec else {"hostPort": 80})
        ]

    def _more_requests(self, spec):
        spec["initContainers"] = [
            self._container(f"init{number}", self.some(cpu=(0.8, "12")))
            | self.some(restartPolicy=(0.5, ["Always"]))
            for number in range(2)
        ]
        spec |= self.some(resources=(0.3, [{"requests": {"cpu": "7"}}]))

    def _preferences(self, spec):
        """None of them may close a node."""
        affinity = spec.setdefault("affinity", {})
        affinity.setdefault("nodeAffinity", {})[PREFERRED] = [{"weight": 5, "preference": self._node_term()}]
        field = affinity.setdefault(self.choice(("podAffinity", "podAntiAffinity")), {})
        field[PREFERRED] = [{"weight": 9, "podAffinityTerm": self._term()}]
        soft = {
            "topologyKey": self.choice((ZONE, _RACK)),
            "maxSkew": 1,
            "whenUnsatisfiable": "ScheduleAnyway",
        }
        spec.setdefault("topologySpreadConstraints", []).append(soft | self._selector())
