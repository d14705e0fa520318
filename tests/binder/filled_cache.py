"""A pass's context with no API server: the test fills its cache."""

import time
from itertools import count

from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.objects.kinds import kind_of
from closeknit.binder.actuate.dry_run import DryRun
from closeknit.binder.context import PassContext
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.reconcile import Reconciler
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.events import timestamp
from closeknit.models import Options
from deploy.local import objects

QUICK = Options(effort=20, min_runtime=0)


class FilledCache(PassContext):
    """`FilledCache(2, 3)` has the nodes a0, a1, b0, b1 and b2, under the leaves a and b."""

    def __init__(self, *leaves, translation=None, evictions=0, dra=False):
        settings = BinderSettings(translation or Settings(options=QUICK), "closeknit", evictions)
        super().__init__(settings, Cache(None), Journal(), Metrics())
        self.now, self._versions = time.time(), count(1)
        for leaf, size in zip("abcdefgh", leaves, strict=False):
            self.put(*(objects.node(f"{leaf}{index}", leaf, dra=dra) for index in range(size)))

    def put(self, *things, age=0):
        """An object's uid is its name."""
        for one in (one for thing in things for one in (thing if isinstance(thing, list) else [thing])):
            stamps = {"uid": one["metadata"]["name"], "creationTimestamp": timestamp(self.now - age)}
            metadata = stamps | one["metadata"] | {"resourceVersion": str(next(self._versions))}
            self.cache.observe(kind_of(one), one | {"metadata": metadata})

    def remove(self, *names):
        for one in list(self.cache.known(names)):
            self.cache.observe(kind_of(one), one, deleted=True)

    def overview(self):
        """After a dry pass."""
        Reconciler(self, DryRun(self)).step()
        return self.metrics.board.overview


def placed(name, nodes, **options):
    """A gang of another scheduler. A pod whose node is None waits."""
    things = objects.gang(name, len(nodes), scheduler="default-scheduler", **options)
    for pod, node in zip([one for one in things if one["kind"] == "Pod"], nodes, strict=True):
        pod["spec"] |= {"nodeName": node} if node else {}
    return things
