"""The pods of a required affinity stay together, or lie beside pods of the gangs that it selects."""

from closeknit.check.pods import GangPods
from closeknit.check.together import roles_apart
from closeknit.check.trial import Faults, Trial
from closeknit.models import Affinity
from closeknit.models.gang import matches


def check(trial: Trial) -> Faults:
    for placed in trial.gangs:
        for rule in placed.gang.affinity:
            if not rule.required:
                continue
            name = placed.gang.name
            if rule.selector is None:
                roles = placed.new.covered(rule.roles)
                if how := roles_apart(trial.cluster, roles, rule.level):
                    yield name, f"the affinity of {' and '.join(each.role.name for each in roles)} {how}"
            else:
                for domain in lonely_domains(trial, placed.new, rule):
                    where = f"{rule.level} {trial.cluster.domain_names[domain]}"
                    yield name, f"it gets a pod in the {where}, which holds no gang that it selects"


def lonely_domains(trial: Trial, new: GangPods, rule: Affinity) -> list[int]:
    """Those of its new pods that hold no other gang that the rule selects."""
    name, selector, neighbours = new.gang.name, rule.selector or {}, trial.neighbours
    found = neighbours.matching(selector, rule.level).values()
    if matches(selector, new.gang.labels) and all(gangs.keys() == {name} for gangs in found):
        return []
    domains = trial.cluster.domains(
        (site for each in new.covered(rule.roles) for site in each.sites), rule.level
    )
    return [domain for domain in sorted(domains) if not neighbours.other(name, selector, rule.level, domain)]
