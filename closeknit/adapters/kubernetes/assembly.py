"""What a gang gets only from the whole round: its times, its own name, and the selectors that find it."""

from collections import Counter
from collections.abc import Iterable

from closeknit.adapters.kubernetes.budgets import Budgets
from closeknit.adapters.kubernetes.copies import altered
from closeknit.adapters.kubernetes.entry import Entry
from closeknit.adapters.kubernetes.fields import Raw
from closeknit.adapters.kubernetes.origins import GangOrigin
from closeknit.adapters.kubernetes.selectors import PodSelector, Selectors, shortened
from closeknit.adapters.kubernetes.settings import Settings
from closeknit.models import Gang
from closeknit.models.limits import MAX_SECONDS


class Assembly:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._selectors = Selectors()
        self._budgets = Counter[PodSelector]()
        self._labelled: dict[int, tuple[Entry, Gang]] = {}
        self._last: dict[str, Gang] = {}

    def gangs(
        self, entries: list[Entry], selectors: Iterable[PodSelector], budgets: Budgets, now: float
    ) -> tuple[tuple[Gang, ...], dict[str, GangOrigin]]:
        """A gang that has not changed is the same object as before."""
        covering = Counter(selector for selector, _ in budgets)
        if (wanted := {*selectors, *covering}) != self._selectors.all or covering != self._budgets:
            self._selectors, self._budgets, self._labelled = Selectors(wanted), covering, {}
        if wanted:
            known = self._labelled
            self._labelled = {id(one): known.get(id(one)) or (one, self._with_labels(one)) for one in entries}
        gangs: dict[str, Gang] = {}
        origins, allocating = {}, dict[tuple[str, str], str]()
        for entry in sorted(entries, key=lambda one: not one.origin.ours):
            gang = self._labelled[id(entry)][1] if wanted else entry.gang
            changes = self._times(entry, now) if entry.since or entry.started else {}
            for claim in entry.shared_claims if not gang.hold else ():
                if (first := allocating.setdefault((entry.pods[0].namespace, claim), gang.name)) != gang.name:
                    changes["hold"] = f"it shares the ResourceClaim {claim} with {first}, which goes first"
            name, number = gang.name, 1
            while name in gangs:
                changes["name"] = name = shortened(f"{gang.name}~{(number := number + 1)}")
            gang = altered(gang, changes) if changes else gang
            last = self._last.get(name)
            gangs[name] = last if last is not None and (last is gang or vars(last) == vars(gang)) else gang
            origins[name] = entry.origin
        self._last = gangs
        return tuple(gangs.values()), origins

    def _with_labels(self, entry: Entry) -> Gang:
        """A gang is found by a selector that finds any of its pods."""
        found: set[PodSelector] = set()
        changes: Raw = {}
        for pod in entry.pods:
            own = self._selectors.selecting(pod.namespace, pod.labels)
            found.update(own)
            if sum(self._budgets.get(one, 0) for one in own) > 1:  # the Eviction API refuses such a pod
                changes = {"preemptible": False, "movable": False}
        if not found:
            return entry.gang
        labels = entry.gang.labels | dict.fromkeys(sorted(one.label for one in found), "true")
        return altered(entry.gang, changes | {"labels": labels})

    def _times(self, entry: Entry, now: float) -> Raw:
        def until_now(then: float) -> int:
            return int(min(max(0, now - then), MAX_SECONDS))

        times: Raw = {"waited": until_now(entry.since)} if entry.since else {}
        if entry.started:
            ran = until_now(entry.started)
            if ran < self._settings.options.min_runtime and self._settings.live:
                times["ran_for"] = ran
            if entry.gang.duration is not None:  # one that has overrun may go on for any time
                times["duration"] = entry.gang.duration - ran if ran < entry.gang.duration else None
        return times
