"""Tell the provisioner of a `WaitForFirstConsumer` claim where its pod will run, and take that back."""

from closeknit.binder.cache import Cache
from closeknit.binder.client.connection import Api
from closeknit.binder.client.resources import VOLUME_CLAIMS, Object
from closeknit.binder.client.writing import patch

SELECTED_NODE = "volume.kubernetes.io/selected-node"
MARK = "binder.closeknit.io/selected-for"
"""The gang."""


def is_bound(claim: Object) -> bool:
    return bool(claim["spec"].get("volumeName"))


def selected_node(claim: Object) -> str | None:
    return claim["metadata"].get("annotations", {}).get(SELECTED_NODE) or None


def selected_for(claim: Object) -> str | None:
    return claim["metadata"].get("annotations", {}).get(MARK) or None


def select(api: Api, cache: Cache, claim: Object, node: str | None, gang: str | None) -> None:
    change = {"metadata": {"annotations": {SELECTED_NODE: node, MARK: gang}}}
    cache.wrote(patch(api, VOLUME_CLAIMS, claim, change, unchanged=True))
