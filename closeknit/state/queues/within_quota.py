"""Which of the waiting and broken gangs are within quota.

They are counted by priority, then broken first, then the longer `waited`, then the larger need, and then by
what they ask for (as JSON text, without `name` and `placement`), never by name. A gang is within quota if
its queue or one above it has a quota, and its need fits what is left of each such quota after the held GPUs
and the earlier gangs that are within quota. Not even a need of 0 fits an exceeded quota. By model, it draws
on the model with most left of those that all its GPU roles accept, and among equals the first by name. A
gang that plainly cannot fit the empty cluster is not counted: some role has too few slots for its minimum in
the cluster, or in every domain of the gang's required level, of its own, or of the `boundary`. A running
gang grows in the second group.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from closeknit.models import Gang
from closeknit.models.units import thousandths
from closeknit.state.gangs.standing import GangStanding
from closeknit.state.queues.tree import QueueStanding

_IN_ALL = ""
"""Stands for the model in a quota that names none. No model has this name."""


def within_quota(
    asking: Iterable[Gang], gangs: Mapping[str, GangStanding], queues: Mapping[str, QueueStanding]
) -> Iterator[tuple[Gang, frozenset[str] | None]]:
    """Each with the models in which its need fits, or None for all. One that does not fit uses up nothing."""
    left = {name: _left(standing) for name, standing in queues.items() if standing.queue.quota is not None}
    for gang in _in_order(asking, gangs):
        need = gangs[gang.name].need
        quotas = [left[name] for name in queues[gangs[gang.name].queue].line if name in left]
        draws = [(quota, _drawn_on(quota, gang)) for quota in quotas]
        if draws and all(need <= (0 if model is None else quota[model]) for quota, model in draws):
            by_model = (quota for quota in quotas if need and _IN_ALL not in quota)
            fitting = [frozenset(model for model in quota if need <= quota[model]) for quota in by_model]
            for quota, model in draws:
                if model is not None:
                    quota[model] -= need
            yield gang, frozenset.intersection(*fitting) if fitting else None


def _left(standing: QueueStanding) -> dict[str, int]:
    quota = standing.queue.quota
    if isinstance(quota, dict):
        return {model: thousandths(quota[model]) - standing.held_by_model[model] for model in sorted(quota)}
    return {_IN_ALL: thousandths(quota or 0) - standing.held}


def _drawn_on(left: dict[str, int], gang: Gang) -> str | None:
    if _IN_ALL in left:
        return _IN_ALL
    choosy = [role.gpu_models for role in gang.roles if role.gpu_models]
    accepted = (model for model in left if all(model in models for models in choosy))
    return max(accepted, key=left.__getitem__, default=None)


def _in_order(asking: Iterable[Gang], gangs: Mapping[str, GangStanding]) -> Iterator[Gang]:
    def claim(gang: Gang) -> tuple[int, bool, float, int]:
        standing = gangs[gang.name]
        return -gang.priority, standing.state == "waiting", -gang.waited, -standing.need

    for _, group in groupby(sorted(asking, key=claim), claim):
        tied = list(group)
        if len(tied) > 1:
            tied.sort(key=lambda gang: gang.model_dump_json(exclude={"name", "placement"}))
        yield from tied
