"""Make the claims of ephemeral volumes. A new claim gets the default class, and a volume unless it waits."""

from contextlib import suppress

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, texts
from closeknit.adapters.kubernetes.objects.settings import FILES
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.volumes import claims

_IS_DEFAULT = tuple(f"storageclass.{stage}kubernetes.io/is-default-class" for stage in ("", "beta."))


def settle_claims(store: Store) -> None:
    for name, raw in store.all(kinds.POD).items():
        with suppress(*FAULTS):  # whoever reads the object says what is wrong
            if "uid" not in raw["metadata"] and "volumes" in raw["spec"]:
                _make_ephemeral(store, name, raw["spec"])
    new = [pair for pair in store.all(kinds.VOLUME_CLAIM).items() if "uid" not in pair[1]["metadata"]]
    if not new:
        return
    default, free = _default_class(store), _free_volumes(store, [raw for _, raw in new])
    for name, raw in new:
        with suppress(*FAULTS):
            if default and claims.class_of(raw) is None:
                raw = raw | {"spec": mapping(raw, "spec") | {"storageClassName": default}}
                store.put_as(kinds.VOLUME_CLAIM, name, raw)
            waits = claims.waits_for_consumer(store.get(kinds.STORAGE_CLASS, "", claims.class_of(raw) or ""))
            if not waits and not claims.volume_named(raw):
                _bind(store, name, raw, free)


def _make_ephemeral(store: Store, pod: Name, spec: Raw) -> None:
    for volume in entries(spec, "volumes"):
        template = mapping(volume, "ephemeral", "volumeClaimTemplate")
        if template and not store.get(kinds.VOLUME_CLAIM, *(name := (pod[0], f"{pod[1]}-{volume['name']}"))):
            owner = {"kind": "Pod", "name": pod[1], "controller": True}
            metadata = mapping(template, "metadata") | {"name": name[1], "ownerReferences": [owner]}
            store.put_as(kinds.VOLUME_CLAIM, name, template | {"metadata": metadata})


def _default_class(store: Store) -> str | None:
    """Of several, the newest, and then the first by name."""
    created = {}
    for (_, name), raw in store.all(kinds.STORAGE_CLASS).items():
        with suppress(*FAULTS):
            if "true" in map(texts(raw["metadata"], "annotations").get, _IS_DEFAULT):
                created[name] = str(raw["metadata"].get("creationTimestamp") or "~")
    return max(sorted(created), key=created.__getitem__, default=None)


def _free_volumes(store: Store, new: list[Raw]) -> dict[str, Raw]:
    """In the order in which they are given out: those kept for a claim, the fewest modes, the smallest."""
    named, ranks = set(), {}
    for raw in new:
        with suppress(*FAULTS):
            named.add(claims.volume_named(raw))
    volumes = store.all(kinds.VOLUME)
    for (_, name), raw in volumes.items():
        with suppress(*FAULTS):
            is_kept = claims.owner_of(raw) and not raw["spec"]["claimRef"].get("uid")
            if name not in named and (is_kept or claims.is_available(raw, FILES)):
                ranks[name] = not is_kept, len(claims.modes_of(raw)), claims.size_of(raw), name
    return {name: volumes["", name] for name in sorted(ranks, key=ranks.__getitem__)}


def _bind(store: Store, name: Name, claim: Raw, free: dict[str, Raw]) -> None:
    for volume_name, volume in free.items():
        owner = claims.owner_of(volume)
        if (owner == name and claims.can_hold(volume, claim)) if owner else claims.suits(volume, claim):
            reference = {"claimRef": {"namespace": name[0], "name": name[1]}}
            store.put_as(kinds.VOLUME, ("", volume_name), volume | {"spec": volume["spec"] | reference})
            bound = claim["spec"] | {"volumeName": volume_name}
            store.put_as(kinds.VOLUME_CLAIM, name, claim | {"spec": bound})
            del free[volume_name]
            return
