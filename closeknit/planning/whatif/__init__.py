"""Compare changes that might be made to a round with the round as it is.

The input is read once, and the cluster is indexed again only for a scenario that adds nodes. `paired_solve`
keeps luck out of the differences, and can so leave today with a better plan than `solve` gives it.

New nodes get the labels and taints that nodes of their make share, but none that says they are unwell. They
join the domain that they are `in`, or stand beside the rack that they are `like`, or else form new domains
under any that holds every node.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from closeknit.models import Round
from closeknit.models.arguments import checked
from closeknit.planning.whatif.cases import cases_of
from closeknit.planning.whatif.comparison import Comparison, Displaced, Figures, Result
from closeknit.planning.whatif.document import Scenario, ScenarioFile
from closeknit.planning.whatif.results import result
from closeknit.state.outcome import Outcome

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
    named = cases_of(round, scenarios)
    called, cases = list(named), list(named.values())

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
