"""Write what was discovered to the ConfigMap, unless the last good topology is the likelier truth."""

from collections.abc import Callable, Iterator
from contextlib import closing

from closeknit.adapters.core import syntax
from closeknit.adapters.fabric import names
from closeknit.adapters.fabric.stored import wiring_of
from closeknit.adapters.fabric.wiring import Wiring
from closeknit.adapters.kubernetes.nodes.network.configmap import LABEL, entries_of, text_in
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import EventRecorder, timestamp
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import CONFIG_MAPS, Object
from closeknit.kube.client.writing import create, patch
from closeknit.models import InputError

COMPONENT = "closeknit-discovery"
CHANGED_AT = "closeknit.io/discovered-at"
ACCEPT = "closeknit.io/accept-next"
"""With the value `true`, the next discovery is written whatever it replaces, and takes this off."""

_ATTEMPTS = 5


class RefusedError(InputError):
    """The discovery worked, but is not to be trusted over what is there."""


def publish(
    api: Api, namespace: str, name: str, discover: Callable[[], tuple[Wiring, str]], min_share: float
) -> str:
    """Says what was done. Raises `InputError` if the ConfigMap was kept as it is, and tells an Event too."""
    with closing(EventRecorder(api, COMPONENT)) as events:
        current = _config_map(api, namespace, name)
        try:
            wiring, text = discover()
            for attempts_left in reversed(range(_ATTEMPTS)):
                try:
                    changed = _write(api, current, wiring, text, min_share)
                    break
                except ApiError as error:
                    if error.status != 409 or not attempts_left:
                        raise
                    current = _config_map(api, namespace, name)
        except InputError as error:
            reason = "DiscoveryRefused" if isinstance(error, RefusedError) else "DiscoveryFailed"
            events.record(current, reason, f"The topology stays as it was: {error}", warning=True)
            raise
        size = f"{len(wiring.hosts):,} hosts, {len(wiring.switches):,} switches, {len(wiring.links):,} links"
        if changed:
            events.record(current, "TopologyChanged", f"Discovered {size}")
        return f"{namespace}/{name} {'now has' if changed else 'already has these'} {size}"


def _config_map(api: Api, namespace: str, name: str) -> Object:
    """It is made empty if need be, so that there is something for an Event to be about."""
    empty = {"metadata": {"namespace": namespace, "name": name}}
    return get(api, CONFIG_MAPS, namespace, name) or create(api, CONFIG_MAPS, empty)


def _write(api: Api, current: Object, wiring: Wiring, text: str, min_share: float) -> bool:
    metadata = current["metadata"]
    annotations = metadata.get("annotations") or {}
    is_accepted = annotations.get(ACCEPT) == "true"
    if not is_accepted:
        last = text_in(current)
        if last and last.content == text and (metadata.get("labels") or {}).get(LABEL) == "true":
            return False
        for doubt in _doubts(current, wiring, min_share):
            remedy = f"kubectl -n {metadata['namespace']} annotate configmap {metadata['name']} {ACCEPT}=true"
            raise RefusedError(f"{doubt}. To accept the next discovery all the same: {remedy}")
    marks = {"labels": {LABEL: "true"}, "annotations": {CHANGED_AT: timestamp(), ACCEPT: None}}
    patch(api, CONFIG_MAPS, current, {"metadata": marks, **entries_of(text)}, unchanged=True)
    return True


def _doubts(current: Object, found: Wiring, min_share: float) -> Iterator[str]:
    """Names are compared, since a storage fabric may reach as many hosts as the right one."""
    if CHANGED_AT not in (current["metadata"].get("annotations") or {}):
        if current.get("data") or current.get("binaryData"):
            yield "the ConfigMap has content that discovery did not write"
        return
    try:
        if not (text := text_in(current)):
            return
        last = wiring_of(syntax.documents(text)[0])
    except InputError:
        return  # what cannot be read is no good topology
    still = {
        "hosts": (last.hosts.keys(), names.match(last.hosts, found.hosts).keys()),
        "switches": (last.switches, last.switches & found.switches),
    }
    for what, (before, now) in still.items():
        if len(now) < min_share * len(before):
            gone = sorted(set(before).difference(now), key=names.natural)
            yield f"the discovery lacks {names.some(gone, f'the {len(before):,} {what}')}"
