"""Evict pods: as planned and within the hour's budget, and whenever else the binder must."""

import logging
import math
from collections.abc import Iterable, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.plan.budget import EvictionBudget
from closeknit.binder.plan.intents import planned_victims
from closeknit.binder.writes.pods import bind, evict, is_tracked, untrack
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import controller_of, is_placed, uid_of
from closeknit.models import Pod

log = logging.getLogger(__name__)

_AGAIN_AFTER = 5.0
_OUR_CHOICE = ("planned", "released")
"""The causes that are no failure of the pod or its node."""


class Evictor:
    def __init__(self, term: LeaderContext) -> None:
        self._term = term
        self._refused: dict[str, float] = {}
        """By uid, when a pod may be tried again."""

    def budget(self, now: float) -> EvictionBudget:
        journal = self._term.journal
        budget = EvictionBudget.at(now, self._term.settings.evictions_per_hour, journal.evictions)
        journal.evictions = budget.spent
        return budget

    def next_change(self, now: float) -> float:
        self._refused = {uid: when for uid, when in self._refused.items() if when > now}
        budget = self.budget(now)
        return min(
            (*self._refused.values(), *(budget.expiry(*one) for one in budget.spent)), default=math.inf
        )

    def begin(self, intents: list[Intent], found: Translation, now: float) -> None:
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
            if count := len(planned_victims(intents, found, term.cache)):
                journal.evictions += ((now, count),)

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

    def stop(self, messages: Mapping[str, str], cause: str, now: float) -> None:
        """Evict the pods of these uids that are not leaving yet."""
        term = self._term
        pods = [pod for pod in self._placed(messages) if self._refused.get(uid_of(pod), 0) <= now]
        if pods:
            term.journal.save()
        refusals = term.each(self._spare_and_try if cause in _OUR_CHOICE else self._try, pods)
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

    def _placed(self, uids: Iterable[str]) -> list[Object]:
        return [pod for pod in map(self._term.cache.get, uids) if pod and is_placed(pod)]

    def _spare_and_try(self, pod: Object) -> ApiError | None:
        """By default a Job ends at its seventh failed pod, so evicting a gang of seven would end it."""
        term = self._term
        if is_tracked(pod) and not _counts_disruptions(term.cache.get(controller_of(pod) or "") or {}):
            if refusal := self._try(pod, dry_run=True):  # a pod that stays must stay tracked
                return refusal
            try:
                untrack(term.api, term.cache, pod)
            except ApiError as error:
                if error.status != 404:
                    return error
        return self._try(pod)

    def _try(self, pod: Object, dry_run: bool = False) -> ApiError | None:
        try:
            evict(self._term.api, self._term.cache, pod, dry_run)
        except ApiError as error:
            return error
        return None


def _counts_disruptions(job: Object) -> bool:
    """Its owner has said that an eviction is a failure."""
    for rule in job.get("spec", {}).get("podFailurePolicy", {}).get("rules", ()):
        if any(one.get("type") == "DisruptionTarget" for one in rule.get("onPodConditions", ())):
            return bool(rule["action"] != "Ignore")
    return False
