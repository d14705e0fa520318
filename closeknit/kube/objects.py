"""Plain questions about a pod, or any object."""

from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.steering import pinned_to
from closeknit.kube.client.resources import Object


def uid_of(object: Object) -> str:
    return str(object["metadata"]["uid"])


def created_at(object: Object) -> float:
    return moment(object["metadata"]["creationTimestamp"]) or 0


def bound_to(pod: Object) -> str | None:
    return pod["spec"].get("nodeName") or None


def node_of(pod: Object) -> str | None:
    """Where it holds room: a pod that we have pinned counts as bound."""
    return bound_to(pod) or pinned_to(pod)


def is_leaving(object: Object) -> bool:
    return "deletionTimestamp" in object["metadata"]


def has_ended(pod: Object) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def is_placed(pod: Object) -> bool:
    """Bound, and there to stay."""
    return bool(node_of(pod)) and not is_leaving(pod) and not has_ended(pod)


def controller_of(object: Object) -> str | None:
    """Its uid."""
    owners = object["metadata"].get("ownerReferences", ())
    return next((owner["uid"] for owner in owners if owner.get("controller")), None)


def condition(object: Object, type: str) -> Object:
    conditions = (object.get("status") or {}).get("conditions") or ()
    return next((one for one in conditions if one.get("type") == type), {})
