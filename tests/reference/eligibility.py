"""Which nodes a role may use, written out plainly for the brute-force search."""


def may_use(round, role, node):
    return (
        round.machine_of(node) is not None
        and not node.unschedulable
        and role.node_selector.items() <= node.labels.items()
        and _affinity_holds(role, node)
        and not repelling_effects(role, node) - {"PreferNoSchedule"}
    )


def repelling_effects(role, node):
    """The effects of the node's taints that the role does not tolerate."""
    taints = list(node.taints)
    for toleration in role.tolerations:
        wanted = {"key": toleration.key, "effect": toleration.effect}
        wanted = {field: value for field, value in wanted.items() if value}
        if toleration.operator == "Equal":
            wanted["value"] = toleration.value
        taints = [taint for taint in taints if not wanted.items() <= dict(taint).items()]
    return {taint.effect for taint in taints}


def _affinity_holds(role, node):
    if role.node_affinity is None or not role.node_affinity.terms:
        return True
    for term in role.node_affinity.terms:
        answers = [_met(need, node.labels) for need in term.match_expressions]
        answers += [_met(need, {"metadata.name": node.name}) for need in term.match_fields]
        if set(answers) == {True}:
            return True
    return False


def _met(need, facts):
    if need.key not in facts:
        return need.operator in ("NotIn", "DoesNotExist")
    value = facts[need.key]
    if need.operator in ("Gt", "Lt"):
        digits = value[1:] if value[:1] in ("+", "-") else value
        if not (digits.isascii() and digits.isdigit()):
            return False
        above = int(value) - int(need.values[0])
        return above > 0 if need.operator == "Gt" else above < 0
    listed = value in need.values
    return {"In": listed, "NotIn": not listed, "Exists": True, "DoesNotExist": False}[need.operator]
