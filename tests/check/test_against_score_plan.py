"""The verifier and the outside scorer, which walks the ranks, agree on the benchmark families."""

import runpy

import pytest

from closeknit.check import Verifier
from closeknit.models import Plan, Round


def first_fits(document):
    """Each waiting gang on the next free GPUs, heeding no other rule."""
    free = {
        n["name"]: [g["name"] for g in document["machines"][n["machine"]]["gpus"]] for n in document["nodes"]
    }
    for gang in document["gangs"]:
        for pod in gang.get("placement", []):
            free[pod["node"]] = [name for name in free[pod["node"]] if name not in pod["gpus"]]
    for gang in (gang for gang in document["gangs"] if "placement" not in gang):
        (role,) = gang["roles"]
        size = role["gpus"]
        slots = [node for node, names in free.items() for _ in range(len(names) // size)]
        pods = []
        for index, node in enumerate(slots[: role["replicas"]]):
            pods.append({"role": role["name"], "index": index, "node": node, "gpus": free[node][:size]})
            del free[node][:size]
        yield {"gang": gang["name"], "pods": pods}


@pytest.mark.parametrize("family", ["busy", "planted", "nvl72", "islands"])
def test_both_accept_the_same_gangs_and_score_them_alike(shared, family):
    scorer = runpy.run_path(str(shared / "tools" / "score_plan.py"))
    document = runpy.run_path(str(shared / "tools" / "make_round.py"))["make_round"](family, "1k", 1)
    verifier = Verifier(Round.parse(document))
    valid, refused = [], 0
    for placement in first_fits(document):
        alone = {"placements": [placement]}
        if verifier.verify(Plan.parse(alone)):
            valid.append(placement)
        else:
            refused += 1
            with pytest.raises(scorer["BrokenPlan"]):
                scorer["score"](document, alone)
    assert valid
    assert refused

    theirs = scorer["score"](document, {"placements": valid})
    verdict = verifier.verify(Plan.parse({"placements": valid}))
    ours = verdict.score.model_dump()
    assert (verdict.violations, verdict.warnings) == ((), ())
    for field in ("gangs", "gpus", "hops", "excessHops", "locality"):
        assert ours[field] == theirs[field], field
