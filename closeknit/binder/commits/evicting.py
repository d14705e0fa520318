"""Evict pods: as planned and within the hour's budget, from nodes that are gone, and when a policy asks."""

import logging
import math
from collections.abc import Iterable, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.client.errors import ApiError
from closeknit.binder.client.resources import Object, full_name
from closeknit.binder.journal import Intent
from closeknit.binder.pods import is_placed, uid_of
from closeknit.binder.term import Term
from closeknit.binder.view import pods_of
from closeknit.binder.writes.pods import bind, evict
from closeknit.models import Pod

log = logging.getLogger(__name__)

_HOUR = 3600
_AGAIN_AFTER = 5.0


class Evictor:
    def __init__(self, term: Term) -> None:
        self._term = term
        self._refused: dict[str, float] = {}
        """By uid, when a pod may be tried again."""

    def left(self, now: float) -> int:
        """Of this hour's budget."""
        journal = self._term.journal
        journal.evictions = tuple(spent for spent in journal.evictions if spent[0] + _HOUR > now)
        return max(0, self._term.settings.evictions_per_hour - sum(pods for _, pods in journal.evictions))

    def next_change(self, now: float) -> float:
        self._refused = {uid: when for uid, when in self._refused.items() if when > now}
        renewals = (when + _HOUR for when, _ in self._term.journal.evictions)
        return min((*self._refused.values(), *renewals), default=math.inf)

    def begin(self, intents: list[Intent], now: float) -> None:
        """Record these intents, unless one of their evictions would be refused. Then all are planned anew."""
        term, journal = self._term, self._term.journal
        causes = {uid: gang for intent in intents for uid, gang in intent.victims.items()}
        victims = self._placed(causes)
        refusals = term.each(lambda pod: self._try(pod, dry_run=True), victims)
        refused = {causes[uid_of(pod)]: (pod, no) for pod, no in zip(victims, refusals, strict=True) if no}
        for gang, (pod, error) in refused.items():
            term.backoff.refuse(gang, f"pod {full_name(pod)} cannot be evicted for it: {error.message}", now)
        if intents and not refused and self._could_bind(intents, now):
            journal.intents |= {intent.gang: intent for intent in intents}
            journal.evictions += ((now, len(victims)),)

    def _could_bind(self, intents: list[Intent], now: float) -> bool:
        """Nobody is evicted for a gang whose bindings would be refused."""
        term = self._term

        def could(item: tuple[str, str | None, Pod]) -> bool:
            gang, uid, place = item
            try:
                if pod := term.cache.get(uid or ""):
                    bind(term.api, term.cache, pod, place.node, dry_run=True)
            except ApiError as error:
                term.backoff.refuse(gang, f"its binding would be refused: {error.message}", now)
                return False
            return True

        firsts = [(one.gang, one.uids[0], one.pods[0]) for one in intents if one.pods and not one.moved]
        return all(term.each(could, firsts))

    def make_room(self, now: float) -> None:
        """For the intents in the journal."""
        causes = {
            uid: gang for one in self._term.journal.intents.values() for uid, gang in one.victims.items()
        }
        words = {
            uid: f"Evicted to make room for {gang}, or to place it afresh" for uid, gang in causes.items()
        }
        self.stop(words, "planned", now)

    def clear_lost_nodes(self, found: Translation, now: float) -> None:
        """A controller replaces no pod that is still there."""
        nodes = {node.name for node in found.round.nodes}
        ours = (pod for gang, origin in found.gangs.items() if origin.ours for pod in pods_of(found, gang))
        lost = {
            pod.uid: f"Evicted because {pod.node} is gone"
            for pod in ours
            if pod.node and pod.node not in nodes and pod.recreated and not pod.terminating
        }
        if lost and (count := self.stop(dict(list(lost.items())[: self.left(now)]), "node_gone", now)):
            self._term.journal.evictions += ((now, count),)

    def stop(self, messages: Mapping[str, str], cause: str, now: float) -> int:
        """Evict the pods of these uids that are not leaving yet. Gives how many then are."""
        term = self._term
        pods = [pod for pod in self._placed(messages) if self._refused.get(uid_of(pod), 0) <= now]
        if pods:
            term.journal.save()
        refusals = term.each(self._try, pods)
        for pod, error in zip(pods, refusals, strict=True):
            fields = {"pod": full_name(pod), "cause": cause}
            if error:
                self._refused[uid_of(pod)] = now + _AGAIN_AFTER
                term.events.record(pod, "FailedEviction", error.message, warning=True)
                log.warning("cannot evict", extra=fields | {"error": error.message})
            else:
                term.metrics.evicted.labels(cause).inc()
                term.events.record(pod, "Evicted", messages[uid_of(pod)], warning=True)
                log.info("evicted", extra=fields | {"why": messages[uid_of(pod)]})
        return refusals.count(None)

    def _placed(self, uids: Iterable[str]) -> list[Object]:
        return [pod for pod in map(self._term.cache.get, uids) if pod and is_placed(pod)]

    def _try(self, pod: Object, dry_run: bool = False) -> ApiError | None:
        try:
            evict(self._term.api, self._term.cache, pod, dry_run)
        except ApiError as error:
            return error
        return None
