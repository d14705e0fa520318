"""The pods of a gang or role stay together at its required level, and a gang at the round's boundary."""

from closeknit.check.context import Faults, PlanContext
from closeknit.check.rules.together import roles_apart


def check(context: PlanContext) -> Faults:
    cluster, boundary = context.cluster, context.round.boundary
    for placed in context.gangs:
        if len(placed.after.sites) < 2:
            continue
        name, roles = placed.gang.name, placed.new.roles
        if (level := placed.gang.topology.required) and (how := roles_apart(cluster, roles, level)):
            yield name, f"it {how}, and requires one"
        if boundary and (how := roles_apart(cluster, roles, boundary)):
            yield name, f"it {how}, and no gang crosses that level"
        for new in roles:
            if (level := new.role.topology.required) and (how := roles_apart(cluster, [new], level)):
                yield name, f"{new.role.name} {how}, and requires one"
