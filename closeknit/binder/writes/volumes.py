"""Give a `WaitForFirstConsumer` claim a pre-made volume, or tell its provisioner where its pod will run."""

from closeknit.adapters.kubernetes.volumes.claims import SELECTED_NODE
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes.conflicts import update
from closeknit.kube.client.resources import VOLUMES, Object
from closeknit.kube.client.writing import patch

MARK = "binder.closeknit.io/selected-for"
"""The gang."""
_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
"""With it, the volume controller frees the volume if its claim is bound to another."""


def selected_for(claim: Object) -> str | None:
    return claim["metadata"].get("annotations", {}).get(MARK) or None


def select(leader: LeaderContext, claim: Object, node: str | None, gang: str | None) -> None:
    change = {"metadata": {"annotations": {SELECTED_NODE: node, MARK: gang}}}
    update(leader, claim, change, unchanged=True)


def keep(leader: LeaderContext, volume: Object, claim: Object, dry_run: bool = False) -> None:
    """The volume controller then binds the two, so this cannot be taken back."""
    reference = {"apiVersion": "v1", "kind": claim["kind"]}
    reference |= {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    change = {"metadata": {"annotations": {_BY_CONTROLLER: "yes"}}, "spec": {"claimRef": reference}}
    answer = patch(leader.api, VOLUMES, volume, change, unchanged=True, dry_run=dry_run)
    if not dry_run:
        leader.cache.wrote(answer)
