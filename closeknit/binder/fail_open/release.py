"""`closeknit release`: hand every pod that closeknit holds to kube-scheduler. It needs no binder."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from closeknit.adapters import kubernetes
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.steering import STEERED, is_firmly_pinned, is_gated
from closeknit.binder.actuate.direct.garbage_collect import collect_garbage
from closeknit.binder.actuate.gate.firmness import is_replaceable
from closeknit.binder.actuate.gate.pins import awaits_binding
from closeknit.binder.actuate.live import LiveActuator
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.read_only import listed_once
from closeknit.binder.settings import BinderSettings
from closeknit.binder.webhook.registration import NAME, WEBHOOKS, unregister
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.gates import let_go, withdraw
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError, ignoring
from closeknit.kube.client.fetching import get, list_all
from closeknit.kube.client.resources import PODS, Object, full_name
from closeknit.kube.objects import is_leaving, uid_of

log = logging.getLogger(__name__)

_READ = (kinds.POD, kinds.JOB, kinds.CLAIM, kinds.DEVICE_CLASS, kinds.VOLUME_CLAIM)
_ADMITTED_WITHIN = 2.0
"""Seconds after which the API server has forgotten the webhook, and stored the last pods that it gated."""
_BOUND_WITHIN = 5.0


@dataclass
class Released:
    ungated: int = 0
    replaced: int = 0
    """Pinned pods that were not bound, and whose controllers make them again without a pin."""
    pinned: list[str] = field(default_factory=list)
    """Those that stay so, since nothing would make them again."""
    failures: list[str] = field(default_factory=list)


def is_allowed(api: Api) -> bool:
    with ignoring(403):
        get(api, WEBHOOKS, None, NAME)
        return True
    return False


def holds_any(api: Api) -> bool:
    return any(_is_held(pod) or (awaits_binding(pod) and is_replaceable(pod)) for pod in _unbound(api))


def release(connect: Callable[[], Api], namespace: str, for_good: bool = False) -> Released:
    """`for_good` first removes the webhook, so that no new pod is gated."""
    settings, done = BinderSettings(kubernetes.Settings(frozenset({STEERED})), namespace), Released()
    with closing(connect()) as api:
        if for_good:
            unregister(api)
            time.sleep(_ADMITTED_WITHIN)
        leader = LeaderContext(settings, api, Journal(), Metrics(), _listed(api, namespace, done))
        with leader.writers, closing(leader.events):
            pods = leader.cache.all(kinds.POD)
            if not collect_garbage(leader):
                done.failures.append("some claims keep their devices, which kube-scheduler will use or free")
            gated = list(filter(_is_held, pods))
            for pod, error in zip(gated, leader.each(lambda pod: _lift(leader, pod), gated), strict=True):
                done.ungated += not error
                done.failures += [f"pod {full_name(pod)} keeps its gate: {error}"] if error else []
            _unpin(leader, [pod for pod in pods if awaits_binding(pod) and is_firmly_pinned(pod)], done)
    return done


def _listed(api: Api, namespace: str, done: Released) -> Cache:
    """The gates are lifted even if nothing but pods can be read."""
    try:
        return listed_once(api, _READ, namespace)
    except ApiError as error:
        (cache := Cache(api)).observe_list(kinds.POD, _unbound(api))
        done.failures.append(f"no claim was taken back: {error}")
        return cache


def _unbound(api: Api) -> list[Object]:
    return list_all(api, PODS, selectors={"fieldSelector": "spec.nodeName="})[0]


def _is_held(pod: Object) -> bool:
    return is_gated(pod) and not is_leaving(pod)


def _lift(leader: LeaderContext, pod: Object) -> ApiError | None:
    refusal_of(withdraw, leader, pod)  # or else kube-scheduler does, when the pod does not fit there
    return refusal_of(let_go, leader, pod)


def _unpin(leader: LeaderContext, pods: list[Object], done: Released) -> None:
    """kube-scheduler is given time for as long as it goes on binding them."""
    while pods:
        time.sleep(_BOUND_WITHIN)
        unbound = {uid_of(pod) for pod in _unbound(leader.api) if awaits_binding(pod)}
        if len(left := [pod for pod in pods if uid_of(pod) in unbound]) == len(pods):
            break
        pods = left
    done.pinned = [full_name(pod) for pod in pods if not is_replaceable(pod)]
    uids = [uid_of(pod) for pod in pods if is_replaceable(pod)]
    LiveActuator(leader).evict(dict.fromkeys(uids, "Released, to be rid of its pin"), "released", time.time())
    kept = list(filter(awaits_binding, leader.cache.known(uids)))
    done.replaced = len(uids) - len(kept)
    done.failures += [f"pod {full_name(pod)} keeps its pin, since it cannot be evicted" for pod in kept]
