"""A role's GPUs are of one model, unless it says otherwise."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import IntVar

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Pods, Shape


def _refuse(ledger: Ledger, shape: Shape, pods: Pods) -> str | None:
    used: dict[int, set[int]] = defaultdict(set)
    for part, node, devices in pods:
        if shape.parts[part].one_model:
            used[shape.parts[part].role].update(ledger.index.models_of(node, devices))
    return "a role would mix GPU models" if any(len(models) > 1 for models in used.values()) else None


def _post(model: RoundModel) -> None:
    for gang in model.gangs:
        chosen: dict[int, dict[int, IntVar]] = defaultdict(lambda: defaultdict(model.flag))
        for number, part in enumerate(gang.shape.parts):
            for which, gpus in model.gpus_by_model(gang, number).items() if part.one_model else ():
                model.cp.add(gpus == 0).only_enforce_if(~chosen[part.role][which])
        for flags in chosen.values():
            model.cp.add_at_most_one(flags.values())


RULE = Rule(
    "models",
    "relaxed",
    refuse=_refuse,
    post=_post,
    in_shape=lambda shape: any(p.one_model for p in shape.parts),
)
