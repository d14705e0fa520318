"""What the report opens on: one sentence, and the score beside greedy's and the bound."""

from closeknit.models import Plan, Score
from closeknit.models.words import counted, number
from closeknit.report.content import scores
from closeknit.report.content.terms import STATUSES, open_step
from closeknit.report.html.view import ScoreRow, SummaryView

_CHARTED = ("gpus", "excess_hops")


def summary(plan: Plan, achieved: Score) -> SummaryView:
    """`achieved` is the verifier's score, because a plan from another tool states none."""
    word, _, meaning = STATUSES[plan.status]
    rows = (
        ScoreRow(
            label=label,
            plan=getattr(achieved, name),
            greedy=getattr(plan.greedy, name, None),
            bound=getattr(plan.bounds, name, None),
            ceiling=name in scores.CEILINGS,
            charted=name in _CHARTED,
        )
        for name, label in scores.shown_fields(achieved, plan.greedy).items()
    )
    proof = " ".join(f"{sentence}." for sentence in (meaning, *open_step(plan)))
    return SummaryView(_headline(plan, achieved), f"{word} plan", proof, tuple(rows), plan.warnings)


def _headline(plan: Plan, achieved: Score) -> str:
    if not plan.placements:
        return "Nothing starts" if plan.unplaced else "No gang is waiting"
    gangs = counted(len(plan.placements), "gang")
    started = f"{gangs} {'starts' if len(plan.placements) == 1 else 'start'}"
    if not achieved.gpus:
        return started
    started += f" on {counted(achieved.gpus, 'GPU')}"
    if plan.greedy and (more := achieved.gpus - plan.greedy.gpus) > 0:
        return f"{started}, {number(more)} more than with greedy"
    if plan.greedy and not more and (fewer := plan.greedy.excess_hops - achieved.excess_hops) > 0:
        return f"{started}, with {counted(fewer, 'excess hop')} fewer than greedy"
    return started
