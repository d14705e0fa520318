"""Today and each scenario, by name, as rounds."""

from collections.abc import Iterable, Mapping
from typing import Any

from closeknit.models import InputError, Round
from closeknit.models.errors import under
from closeknit.models.limits import MAX_NODES
from closeknit.planning.whatif.document import TODAY, Scenario, ScenarioFile
from closeknit.planning.whatif.edits import EditedRound, edited
from closeknit.planning.whatif.naming import names
from closeknit.state.topology_index import TopologyIndex


def cases_of(round: Round, scenarios: Iterable[Scenario | Mapping[str, Any]]) -> dict[str, EditedRound]:
    listed = [dict(one) if isinstance(one, Mapping) else one for one in scenarios]
    stated, tree = ScenarioFile.parse({"scenarios": listed}).scenarios if listed else (), TopologyIndex(round)
    cases = {TODAY: EditedRound(round, tree)}
    for position, (name, scenario) in enumerate(zip(names(stated), stated, strict=True)):
        with under("scenarios", position):
            cases[name] = edited(round, tree, scenario)
            if sum(len(case.added) for case in cases.values()) > MAX_NODES:
                raise InputError(
                    f"the scenarios together add more than {MAX_NODES:,} nodes", ("add",), code="pastLimit"
                )
    return cases
