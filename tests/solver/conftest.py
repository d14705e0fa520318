import pytest

from closeknit.solver.solution.incumbent import Incumbent


@pytest.fixture(autouse=True, scope="module")
def only_valid_solutions_are_offered():
    """An invalid solution never reaches a plan, but as the best so far it would hide every valid one."""
    offer = Incumbent.offer

    def audited(best, solution):
        assert solution.audit(solution.decisions) is None
        return offer(best, solution)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Incumbent, "offer", audited)
        yield
