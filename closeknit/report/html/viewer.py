"""A plan, or a comparison of scenarios, as a view."""

from closeknit.models import Plan, Round
from closeknit.models.document import collector_paused
from closeknit.planning.whatif import Comparison
from closeknit.report.html.case import CaseBuilder
from closeknit.report.html.scenarios import side_by_side
from closeknit.report.html.view import Listings, ReportView


def view_of_plan(round: Round, plan: Plan) -> ReportView:
    lists = Listings()
    with collector_paused():
        return lists.view([CaseBuilder(round, plan, lists).view()], None)


def view_of_comparison(comparison: Comparison) -> ReportView:
    """Today alone is shown as a plan is."""
    today = comparison.scenarios[0].round
    if len(comparison.scenarios) == 1 and not comparison.unfinished:
        return view_of_plan(today, comparison.scenarios[0].plan)
    lists = Listings()
    with collector_paused():
        cases = [CaseBuilder(one.round, one.plan, lists).scenario(one, today) for one in comparison.scenarios]
        return lists.view(cases, side_by_side(comparison))
