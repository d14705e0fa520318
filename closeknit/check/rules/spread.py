"""A domain that gets a new pod holds at most `maxSkew` more selected pods than the emptiest."""

from closeknit.check.slots import selection_of
from closeknit.check.trial import Faults, Trial
from closeknit.models import Role, Spread


def check(trial: Trial) -> Faults:
    emptiest: dict[object, int] = {}
    for placed in trial.gangs:
        gang = placed.gang
        for rule in gang.spread:
            roles = [role for role in gang.roles if not rule.roles or role.name in rule.roles]
            key = frozenset(rule.selector.items()), rule.level, frozenset(map(selection_of, roles))
            if key not in emptiest:
                emptiest[key] = _emptiest(trial, roles, rule)
            found = trial.neighbours.matching(rule.selector, rule.level, spread=True)
            sites = [site for own in placed.new.covered(rule.roles) for site in own.sites]
            for domain in sorted(trial.cluster.domains(sites, rule.level)):
                pods = found[domain].total() if domain in found else 0
                if pods - emptiest[key] > rule.max_skew:
                    where = (
                        f"the {rule.level} {trial.cluster.domain_names[domain]} holds {pods} selected pods"
                    )
                    yield gang.name, f"{where} and the emptiest {emptiest[key]}, with maxSkew {rule.max_skew}"


def _emptiest(trial: Trial, roles: list[Role], rule: Spread) -> int:
    depth, found = (
        trial.cluster.depth[rule.level],
        trial.neighbours.matching(rule.selector, rule.level, spread=True),
    )
    pools = [pool for role in roles for pool in trial.standing.slots.pools(role)]
    counts = []
    for pool in pools:
        for domain in pool.by_domain(depth)[0]:
            if domain not in found:
                return 0
            counts.append(found[domain].total())
    return min(counts, default=0)
