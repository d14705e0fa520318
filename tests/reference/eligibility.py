"""Which nodes a role may use, written out plainly for the brute-force search."""

from closeknit.models import Taint

_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")


def may_use(round, role, node):
    return not (node.unschedulable or node.down) and in_node_set(round, role, node)


def in_node_set(round, nodes, node):
    terms = nodes.node_affinity.terms if nodes.node_affinity else ()
    return (
        round.machine_of(node) is not None
        and (not (node.unschedulable or node.down) or _tolerates(nodes, _CORDON))
        and nodes.node_selector.items() <= node.labels.items()
        and (not terms or any(_meets(term, node) for term in terms))
        and not repelling_effects(nodes, node) - {"PreferNoSchedule"}
    )


def worth(role, node):
    """By its preferred node affinity."""
    terms = role.node_affinity.preferred if role.node_affinity else ()
    return sum(term.weight for term in terms if _meets(term.preference, node))


def repelling_effects(role, node):
    """The effects of the node's taints that the role does not tolerate."""
    return {taint.effect for taint in node.taints if not _tolerates(role, taint)}


def _tolerates(role, taint):
    for toleration in role.tolerations:
        wanted = {"key": toleration.key, "effect": toleration.effect}
        wanted = {field: value for field, value in wanted.items() if value}
        if toleration.operator == "Equal":
            wanted["value"] = toleration.value
        if toleration.operator in ("Gt", "Lt"):
            number = _plain_number(taint.value)
            sign = 1 if toleration.operator == "Gt" else -1
            if number is None or sign * (number - int(toleration.value)) <= 0:
                continue
        if wanted.items() <= dict(taint).items():
            return True
    return False


def _plain_number(text):
    return int(text) if text.removeprefix("-").isdecimal() and str(int(text)) == text else None


def _meets(term, node):
    answers = [_met(need, node.labels) for need in term.match_expressions]
    answers += [_met(need, {"metadata.name": node.name}) for need in term.match_fields]
    return set(answers) == {True}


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
