"""What a cluster would add to the pods and volume claims that no API server has seen.

- A manifest's pods get the overhead, node selector and tolerations of their RuntimeClass, and wait if they
  conflict with it. A missing class adds nothing, with a warning, but if the files hold the cluster's other
  classes the gang waits.
- They get the default requests of a LimitRange. Its bounds are not used.
- They are made in the order of the files until a ResourceQuota is used up, by its `status.used` or else by
  the pods in the files. The others wait. Limits on other objects than pods are not used.
- One that asks for an extended resource tolerates the `NoSchedule` taint of that name, as under
  `ExtendedResourceToleration`, unless a pod that the cluster has admitted lacks that toleration.
- A volume claim with no `uid` gets the default StorageClass. Unless it waits for its first consumer, it gets
  the smallest free volume that suits it, or else a new one. Claims are made for ephemeral volumes and
  `volumeClaimTemplates`. If the files hold no StorageClass, a claim that names none can be used from all
  nodes.
"""

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.pods import REJECTION
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.workloads.admission import runtime_classes
from closeknit.adapters.kubernetes.workloads.admission.limit_ranges import with_default_requests
from closeknit.adapters.kubernetes.workloads.admission.quotas import keep_quotas
from closeknit.adapters.kubernetes.workloads.admission.tolerations import tolerate_resources
from closeknit.adapters.kubernetes.workloads.admission.volume_claims import settle_claims


def as_admitted(store: Store, namespace: str, spec: Raw) -> Raw:
    ranges = store.all(kinds.LIMIT_RANGE)
    own = [ranges[name] for name in sorted(name for name in ranges if name[0] == namespace)]
    return runtime_classes.with_runtime_class(with_default_requests(spec, own), store)


def admit(store: Store) -> None:
    admitted: dict[Name, Raw] = {}
    limited = {namespace for namespace, _ in store.all(kinds.LIMIT_RANGE)}
    changes: dict[tuple[str, int], Raw] = {}  # a job's pods share their spec
    for name, raw in store.all(kinds.POD).items():
        spec = raw.get("spec")
        if "uid" in raw["metadata"] or type(spec) is not dict:
            continue
        if name[0] in limited or spec.get("runtimeClassName"):
            if (key := (name[0], id(spec))) not in changes:
                try:
                    changes[key] = {"spec": as_admitted(store, name[0], spec)}
                except FAULTS as fault:
                    changes[key] = {REJECTION: cause_of(fault)}
            admitted[name] = raw | changes[key]
    for name, raw in admitted.items():
        store.put_as(kinds.POD, name, raw)
    runtime_classes.warn_of_missing(store, (change.get("spec", {}) for change in changes.values()))
    tolerate_resources(store)
    keep_quotas(store)
    settle_claims(store)
