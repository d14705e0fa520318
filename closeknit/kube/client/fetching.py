"""Get and list."""

from closeknit.kube.client.connection import PATIENCE, Api, Query
from closeknit.kube.client.errors import ignoring
from closeknit.kube.client.resources import Object, Resource

_PAGE = 500


def get(
    api: Api, resource: Resource, namespace: str | None, name: str, patience: float = PATIENCE
) -> Object | None:
    with ignoring(404):
        return normalised(api.call("GET", resource.path(namespace, name), patience=patience), resource)
    return None


def list_all(
    api: Api,
    resource: Resource,
    namespace: str | None = None,
    selectors: Query | None = None,
    patience: float = PATIENCE,
) -> tuple[list[Object], str]:
    """The objects at one moment, and that moment's version. Selectors: `labelSelector`, `fieldSelector`."""
    objects: list[Object] = []
    token = None
    while True:
        query = {**(selectors or {}), "limit": _PAGE, "continue": token}
        page = api.call("GET", resource.path(namespace), query=query, patience=patience)
        objects += [normalised(item, resource) for item in page.get("items") or ()]
        if not (token := page["metadata"].get("continue")):
            return objects, page["metadata"]["resourceVersion"]


def normalised(object: Object, resource: Resource) -> Object:
    """Items of a list lack their kind, and a third of their bytes say who wrote which field."""
    object["kind"], object["apiVersion"] = resource.kind, resource.api_version
    object["metadata"].pop("managedFields", None)
    return object
