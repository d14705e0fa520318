"""Which of the kinds that we read this cluster serves, and in what version."""

from collections.abc import Iterable
from functools import cache

from closeknit.adapters.kubernetes.nodes.network.configmap import LABEL
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.kinds import KINDS, Kind, kind_of
from closeknit.kube.client.connection import PATIENCE, Api, Query
from closeknit.kube.client.errors import ignoring
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import NAMESPACES, Object, Resource

WATCHED = tuple(kind for kind in KINDS if kind.live)
ESSENTIAL = (kinds.NODE, kinds.POD, kinds.CLAIM, kinds.SLICE)
"""Blind to one of these, we would give away what is taken."""


def resource_of(object: Object) -> Resource:
    kind = kind_of(object)
    assert kind is not None
    return Resource(kind.name, object["apiVersion"], kind.plural)


def scope(kind: Kind, namespace: str) -> tuple[str | None, Query]:
    """The only ConfigMaps that are read are the network's, in the controller's own namespace."""
    return (namespace, {"labelSelector": f"{LABEL}=true"}) if kind is kinds.CONFIG_MAP else (None, {})


def served(api: Api, wanted: Iterable[Kind], patience: float = PATIENCE) -> dict[Kind, Resource]:
    groups = api.call("GET", "/apis", patience=patience)["groups"]
    versions = {"v1", *(version["groupVersion"] for group in groups for version in group["versions"])}

    @cache
    def plurals(version: str) -> set[str]:
        with ignoring(404):
            listed = api.call("GET", f"/apis/{version}" if "/" in version else "/api/v1", patience=patience)
            return {resource["name"] for resource in listed["resources"]}
        return set()

    found: dict[Kind, Resource] = {}
    for kind in wanted:
        for version in (f"{kind.group}/{version}".lstrip("/") for version in kind.versions):
            if version in versions and kind.plural in plurals(version):
                found.setdefault(kind, Resource(kind.name, version, kind.plural))
    return found


def default_namespace(api: Api) -> str:
    """The namespace of a controller's own objects, if the operator names none."""
    return "closeknit" if get(api, NAMESPACES, None, "closeknit", patience=3) else "kube-system"
