"""A patient gang takes only its preferred level, or else the fewest hops that the empty cluster allows."""

from closeknit.solver.problem import spans
from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules import same_domains
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    if spec.most_excess is None:
        return same_domains.refuse("patience", state, spec, pods)
    excess = 2 * sum(spans.beyond_fewest(state.tree, *spans.walk(spec, pods)))
    return (
        f"it would have {excess} excess hops, and waits for {spec.most_excess}"
        if excess > spec.most_excess
        else None
    )


def _in_spec(spec: GangSpec) -> bool:
    return spec.most_excess is not None or bool(same_domains.hard(spec, "patience"))


RULE = Rule("patience", refuse=_refuse, in_spec=_in_spec)
