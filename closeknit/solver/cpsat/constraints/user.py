"""A user's caps. A rule that is a function cannot be posted, so the model admits plans that it refuses."""

import math
from collections import defaultdict

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel

_Weighted = dict[int, list[tuple[int, Amount]]]
"""For each domain, a sum of (what one uses, how many)."""


def keep_under_domain_caps(model: RoundModel) -> None:
    headroom = model.solution.headroom
    for number in range(len(model.problem.domain_caps)):
        placed, freed = _terms(model, number)
        for domain in sorted(placed.keys() | freed.keys()):
            left, is_entered = headroom.left[number].item(domain), headroom.added[number][domain] > 0
            unit = math.gcd(*(use for use, _ in (*placed[domain], *freed[domain])))
            new, gone = (model.sum(use // unit * n for use, n in terms[domain]) for terms in (placed, freed))
            fits = model.cp.add(new - gone <= left // unit)
            if left < 0 and not is_entered:  # running pods exceed it, which is no fault
                fits.only_enforce_if(model.positive(model.sum(count for _, count in placed[domain])))


def _terms(model: RoundModel, number: int) -> tuple[_Weighted, _Weighted]:
    cap = model.problem.domain_caps[number]
    domain = model.solution.tree.path[cap.depth]
    placed: _Weighted = defaultdict(list)
    freed: _Weighted = defaultdict(list)
    for group in model.groups:
        node = group.nodes[0]
        for pod_type, counts in group.counts.items():
            if use := dict(pod_type.loads).get(number, 0) * cap.factor.item(node):
                placed[domain[node]].append((use, model.sum(counts)))
    for victim in model.victims:
        for pod, stopped in victim.pods:
            if use := dict(pod.loads).get(number, 0) * cap.factor.item(pod.node):
                freed[domain[pod.node]].append((use, stopped))
    return placed, freed
