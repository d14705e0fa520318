"""What a gang gets only from the whole round: its times, its own name, and the selectors that find it."""

from collections import Counter, defaultdict
from collections.abc import Collection

from closeknit.adapters.kubernetes.drafts.entry import GangEntry
from closeknit.adapters.kubernetes.objects.edits import altered, with_nodes
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.origins import GangOrigin
from closeknit.adapters.kubernetes.objects.selectors import Barrier, PodSelector, Selectors, shortened
from closeknit.adapters.kubernetes.objects.settings import Settings
from closeknit.adapters.kubernetes.translation.budgets import Budgets
from closeknit.models import Gang, Role
from closeknit.models.limits import MAX_SECONDS


def _labels(selectors: set[PodSelector]) -> dict[str, str]:
    return dict.fromkeys(sorted(one.label for one in selectors), "true")


class Assembly:
    def __init__(self, settings: Settings) -> None:
        self._min_runtime = settings.options.min_runtime
        self._has_clock = settings.source.has_clock
        self._selectors = Selectors()
        self._budgets = Counter[PodSelector]()
        self._barriers: list[Barrier] = []
        self._labelled: dict[int, tuple[GangEntry, Gang]] = {}
        self._last: dict[str, Gang] = {}
        self.stale_at: float | None = None
        """When the next preemption delay ends."""

    def gangs(
        self, entries: list[GangEntry], needs: Collection[object], budgets: Budgets, now: float
    ) -> tuple[tuple[Gang, ...], dict[str, GangOrigin]]:
        """A gang that has not changed is the same object as before."""
        covering = Counter(selector for selector, _ in budgets)
        selectors = [need for need in needs if isinstance(need, PodSelector)]
        barriers = [need for need in needs if isinstance(need, Barrier)]
        wanted = frozenset([*selectors, *covering, *(one.selector for one in barriers)])
        if (wanted, covering, barriers) != (self._selectors.all, self._budgets, self._barriers):
            self._selectors, self._budgets, self._barriers = Selectors(wanted), covering, barriers
            self._labelled = {}
        if wanted:
            known = self._labelled
            self._labelled = {id(one): known.get(id(one)) or (one, self._with_labels(one)) for one in entries}
        gangs: dict[str, Gang] = {}
        delays: list[float] = []
        origins, allocating = {}, dict[tuple[str, str], str]()
        for entry in sorted(entries, key=lambda one: not one.origin.ours):
            gang = self._labelled[id(entry)][1] if wanted else entry.gang
            changes = self._times(entry, now) if entry.since or entry.started else {}
            if entry.preemption_delay and (end := (entry.since or now) + entry.preemption_delay) > now:
                changes["preempts"] = False
                delays.append(end)
            for claim in entry.shared_claims if not gang.hold else ():
                if (first := allocating.setdefault((entry.pods[0].namespace, claim), gang.name)) != gang.name:
                    changes["hold"] = f"it shares the ResourceClaim {claim} with {first}, which goes first"
            name, number = gang.name, 1
            while name in gangs:
                changes["name"] = name = shortened(f"{gang.name}~{(number := number + 1)}")
            gang = altered(gang, changes) if changes else gang
            last = self._last.get(name, gang)
            gangs[name] = last if last is gang or vars(last) == vars(gang) else gang
            origins[name] = entry.origin
        self._last, self.stale_at = gangs, min(delays, default=None)
        return tuple(gangs.values()), origins

    def _with_labels(self, entry: GangEntry) -> Gang:
        """A selector finds a role if it finds any of its pods. A hard rule's finds all or none."""
        gang, changes = entry.gang, dict[str, object]()
        has_roles = len(gang.roles) > 1
        origins = entry.origin.pods.items() if has_roles else ()
        role_of = {one.name: role for (role, _), one in origins}
        found: dict[str, set[PodSelector]] = defaultdict(set)
        for pod in entry.pods:
            if own := self._selectors.selecting(pod):
                found[role_of.get(pod.name, gang.roles[0].name)] |= own
            if sum(self._budgets.get(one, 0) for one in own) > 1:  # the Eviction API refuses such a pod
                changes = {"preemptible": False, "movable": False}
        if not found:
            return gang
        if not has_roles:
            changes["labels"] = gang.labels | _labels(found[gang.roles[0].name])
        if has_roles or self._barriers:
            changes["roles"] = tuple(self._found(role, found[role.name], has_roles) for role in gang.roles)
        return altered(gang, changes)

    def _found(self, role: Role, selectors: set[PodSelector], has_own_labels: bool) -> Role:
        barred = {node for one in self._barriers if one.selector in selectors for node in one.nodes}
        role = with_nodes(role, "NotIn", barred)
        if has_own_labels and selectors:
            return altered(role, {"labels": role.labels | _labels(selectors)})
        return role

    def _times(self, entry: GangEntry, now: float) -> Raw:
        def until_now(then: float) -> int:
            return int(min(max(0, now - then), MAX_SECONDS))

        times: Raw = {"waited": until_now(entry.since)} if entry.since else {}
        if entry.started:
            ran = until_now(entry.started)
            is_evictable = entry.gang.preemptible or entry.gang.movable
            least = max(entry.gang.min_runtime, self._min_runtime) * is_evictable
            if not self._has_clock:  # files tell an age only if something in them is newer than the start
                times["ran_for"] = ran if ran and is_evictable else None
            elif ran < least or entry.gang.duration:
                times["ran_for"] = ran
            else:  # roughly, so that most gangs are as in the last round
                times["ran_for"] = max(least, ran - ran % (600 if ran > 3600 else 60))
            if entry.gang.preemptible:  # in whole minutes, so that most gangs are as in the last round
                unsaved = until_now(max(entry.started, entry.checkpointed or 0))
                times["since_checkpoint"] = unsaved - unsaved % 60
            if entry.gang.duration is not None:  # one that has overrun may go on for any time
                times["duration"] = entry.gang.duration - ran if ran < entry.gang.duration else None
        return times
