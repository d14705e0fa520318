"""A gang that has no place even with no rival: which rules conflict, and what would let it in."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from closeknit.models.words import counted, some
from closeknit.planning.explain.case import GangCase, Trial
from closeknit.planning.explain.document import Explanation, Remedy
from closeknit.planning.explain.gang_rules import gang_rules
from closeknit.planning.explain.remedies import making_room, smaller
from closeknit.planning.explain.role_rules import RoleRules
from closeknit.planning.explain.round_rules import RUNNING, round_rules
from closeknit.planning.explain.rule import RelaxableRule

Rules = Sequence[RelaxableRule]


def blocked(case: GangCase, first: Trial) -> Explanation:
    search = _ConflictSearch(case, first)
    conflict = _deletion_filter(search.rules, lambda kept: not search.keeping(kept).fits)
    proven = first.proven and search.keeping(conflict).proven
    notes = []
    if needless := [rule.path for rule in conflict if not search.keeping(set(conflict) - {rule}).fits]:
        notes.append(f"The conflict may be smaller: no place was found without {some(needless)} either.")
    remedies = [*search.remedies(conflict), *smaller(case, first.proven)]
    if any(rule.path == RUNNING for rule in conflict):
        remedies += making_room(case)
    if not remedies and conflict:
        remedies += search.several_at_once()
    return Explanation(
        gang=case.name,
        fate="blocked",
        summary=_summary(case, conflict, proven),
        proven=proven,
        conflict=tuple(rule.setting for rule in conflict),
        remedies=tuple(dict.fromkeys(remedies)),
        notes=tuple(notes),
    )


class _ConflictSearch:
    def __init__(self, case: GangCase, first: Trial) -> None:
        self._case = case
        roles = (rule for position in range(len(case.gang.roles)) for rule in RoleRules(case, position))
        self.rules = [*round_rules(case), *gang_rules(case), *roles]
        self._trials = {frozenset(self.rules): first}

    def keeping(self, kept: Iterable[RelaxableRule]) -> Trial:
        key = frozenset(kept)
        if key not in self._trials:
            edited = self._case.isolated
            for rule in self.rules:
                edited = edited if rule in key else rule.drop(edited)
            self._trials[key] = self._case.fit(edited)
        return self._trials[key]

    def remedies(self, conflict: Rules) -> Iterator[Remedy]:
        """The mildest change to each rule that is enough, with every other rule in force."""
        case = self._case
        for rule in conflict:
            if rule.dropping and self.keeping(set(self.rules) - {rule}).fits:
                milder = (change for change, edit in rule.milder if case.fit(edit(case.isolated)).fits)
                yield Remedy(change=next(milder, rule.dropping), paths=(rule.path,))

    def several_at_once(self) -> Iterator[Remedy]:
        """For a gang with more than one conflict."""

        def fits_without(dropped: Rules) -> bool:
            return self.keeping(set(self.rules) - set(dropped)).fits

        open_to_change = [rule for rule in self.rules if rule.dropping or rule.path == RUNNING]
        if fits_without(open_to_change):
            dropped = _deletion_filter(open_to_change, fits_without)
            changes = [rule.dropping or "wait for running gangs to end" for rule in dropped]
            yield Remedy(change="; and ".join(changes), paths=tuple(rule.path for rule in dropped))


def _deletion_filter(rules: Rules, enough: Callable[[Rules], bool]) -> Rules:
    """It tries halves before single rules. Earlier rules are the first to go."""
    kept, batches = rules, [rules]
    while batches:
        batch = batches.pop()
        rest = [rule for rule in kept if rule not in batch]
        if enough(rest):
            kept = rest
        elif len(batch) > 1:
            batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return kept


def _summary(case: GangCase, conflict: Rules, proven: bool) -> str:
    lacking = case.outcome.lacking(case.name, case.standing.held)
    pods = counted(sum(lacking.values()), "more pod" if case.standing.held else "pod")
    needs = f"It needs {pods} with {counted(case.standing.need / 1000, 'GPU')}"
    if not proven:
        return f"{needs}. No place was found, even with no rival, but that there is none is not proven."
    if not conflict:
        return f"{needs}, which the nodes could not hold even if they were empty and no rule applied."
    if any(rule.path == RUNNING for rule in conflict):
        return f"{needs}, and has no place now, even with no rival."
    return f"{needs}, and would have no place even if no other gang ran."
