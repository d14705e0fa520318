"""The pass without its writes, for `--dry-run`, `--shadow` and snapshots. It needs only read access."""

from collections.abc import Iterable
from contextlib import closing

from closeknit.adapters.kubernetes import Kind
from closeknit.binder.actuate.dry_run import DryRun
from closeknit.binder.context import PassContext
from closeknit.binder.control_loop import ControlLoop
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.policy import RoundPolicy
from closeknit.binder.reconcile import Reconciler
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import list_all
from closeknit.kube.kinds import ESSENTIAL, WATCHED, scope, served
from closeknit.kube.watches import Watches


def follow(api: Api, settings: BinderSettings, loop: ControlLoop, policy: RoundPolicy | None) -> None:
    context = PassContext(settings, Cache(api), Journal(), loop.metrics)
    step = Reconciler(context, DryRun(context, is_quiet=bool(policy)), policy).step
    with closing(api):
        loop.repeat(step, context.view, Watches(api, context.cache, settings.namespace))


def at_this_moment(
    api: Api, settings: BinderSettings, journal: Journal | None = None, policy: RoundPolicy | None = None
) -> Reconciler:
    """Over one list of the cluster, and with all that a binder's journal knows."""
    cache = listed_once(api, WATCHED, settings.namespace)
    context = PassContext(settings, cache, journal or Journal(), Metrics())
    context.backoff.refusals = context.journal.memory.refusals
    return Reconciler(context, DryRun(context), policy)


def listed_once(api: Api, kinds: Iterable[Kind], namespace: str) -> Cache:
    """One list of each kind that is served."""
    cache, unread = Cache(api), {}
    for kind, resource in served(api, kinds, patience=3).items():
        try:
            cache.observe_list(kind, list_all(api, resource, *scope(kind, namespace))[0])
        except ApiError as error:
            if kind in ESSENTIAL:
                raise
            if error.status != 404:
                unread[kind] = error.message
    cache.set_unread(unread)
    return cache
