"""Compare changes that might be made to a round with the round as it is."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from closeknit.models import InputError, Round
from closeknit.models.arguments import checked
from closeknit.models.errors import under
from closeknit.models.limits import MAX_NODES
from closeknit.planning.whatif.comparison import Comparison, Displaced, Figures, Result
from closeknit.planning.whatif.document import TODAY, Scenario, ScenarioFile
from closeknit.planning.whatif.edits import EditedRound, edited
from closeknit.planning.whatif.naming import names
from closeknit.planning.whatif.results import result
from closeknit.state.outcome import Outcome
from closeknit.state.topology_index import TopologyIndex

__all__ = ["Comparison", "Displaced", "Figures", "Result", "Scenario", "ScenarioFile", "whatif"]


@checked
def whatif(
    round: Round,
    scenarios: Iterable[Scenario | Mapping[str, Any]],
    effort: int | None = None,
    progress: Callable[[int, int, str], None] | None = None,
) -> Comparison:
    """Solve today and each scenario, repeatably. Ctrl-C returns those that are finished.

    Before each step, `progress` is told how many are done, of how many, and which is next.
    """
    listed = [dict(one) if isinstance(one, Mapping) else one for one in scenarios]
    stated = ScenarioFile.parse({"scenarios": listed}).scenarios if listed else ()
    called, tree = [TODAY, *names(stated)], TopologyIndex(round)
    cases = [EditedRound(round, tree)]
    for position, scenario in enumerate(stated):
        with under("scenarios", position):
            cases.append(edited(round, tree, scenario))
            if sum(len(case.added) for case in cases) > MAX_NODES:
                raise InputError(f"the scenarios together add more than {MAX_NODES:,} nodes", ("add",))

    from closeknit.planning.whatif.paired_solve import PairedSolve  # bad input does not wait for the solver

    paired = PairedSolve(round, effort)
    with suppress(KeyboardInterrupt):
        steps = 2 * len(cases)
        for done, position in enumerate(paired.run([case.round for case in cases])):
            if progress:
                progress(done, steps, f"{'solving' if done < len(cases) else 'comparing'} {called[position]}")
    if not paired.plans:
        raise KeyboardInterrupt
    today = Outcome(round, paired.plans[0])
    results = [result(*each, today) for each in zip(called, cases, paired.plans, strict=False)]
    return Comparison(scenarios=tuple(results), unfinished=tuple(called[len(results) :]))
