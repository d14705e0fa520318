"""Drop what no placement depends on: most of the bytes, all environment values, and the heartbeats."""

from closeknit.kube.client.resources import Object

_CONTAINER = ("name", "resources", "ports", "restartPolicy")
_CONTAINER_STATUS = ("name", "resources", "allocatedResources", "allocatedResourcesStatus")
_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def trimmed(object: Object) -> Object:
    """In place. A claim stays whole, because the binder writes it back."""
    if object["kind"] == "ResourceClaim":
        return object
    object["metadata"].get("annotations", {}).pop(_APPLIED, None)
    status = object.get("status") or {}
    if object["kind"] == "Pod":
        for holder, kept, fields in (
            (object["spec"], _CONTAINER, ("containers", "initContainers", "ephemeralContainers")),
            (status, _CONTAINER_STATUS, ("containerStatuses", "initContainerStatuses")),
        ):
            for field in holder.keys() & fields:
                holder[field] = [{key: one[key] for key in kept if key in one} for one in holder[field]]
    elif object["kind"] == "Node":
        for field in ("images", "volumesInUse", "volumesAttached", "runtimeHandlers"):
            status.pop(field, None)
        for condition in status.get("conditions", ()):
            condition.pop("lastHeartbeatTime", None)
    return object
