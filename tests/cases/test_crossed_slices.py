"""Slices on a level and on a side level at once. Node `ax0` is in leaf a and in NVLink clique x."""

import random
from itertools import permutations

import pytest

import closeknit
from closeknit.models import InputError
from tests.cases.building import cluster, gang, message, node, round_of, solve


def crossed(names):
    return sum((node(name, {"clique": name[1]}) for name in names.split()), cluster(side_levels=["clique"]))


def ranked(plan):
    """The leaf and the clique of each rank."""
    return [pod.node[:2] for pod in sorted(plan.placements[0].pods, key=lambda pod: pod.index)]


def pairs(**needs):
    return [{"size": 2, need: level} for level, need in needs.items()]


def test_pairs_share_a_clique_inside_fours_that_share_a_leaf():
    slices = [{"size": 4, "required": "leaf"}, {"size": 2, "required": "clique"}]
    plan = solve(crossed("ax0 ay0 ax1 ay1 by0 bx0 by1 bx1") + gang("g", "8x8", slices=slices))
    assert ranked(plan) == ["ax", "ax", "ay", "ay", "bx", "bx", "by", "by"]


def test_pairs_share_a_leaf_inside_fours_that_share_a_clique():
    slices = [{"size": 4, "required": "clique"}, {"size": 2, "required": "leaf"}]
    plan = solve(crossed("ax0 ay0 ax1 ay1 by0 bx0 by1 bx1") + gang("g", "8x8", slices=slices))
    assert ranked(plan) == ["ax", "ax", "bx", "bx", "ay", "ay", "by", "by"]


def test_even_numbers_in_each_leaf_and_each_clique_are_not_enough():
    plan = solve(
        crossed("ax0 ay0 bx0 by0") + gang("g", "4x8", slices=pairs(leaf="required", clique="required"))
    )
    assert plan.status == "optimal"
    assert message(plan, "g").startswith("needs 2 slices of 2 pods, each in one leaf and clique; 0 fit")


@pytest.mark.parametrize("leaf", ["required", "preferred"])
def test_of_two_that_cannot_both_hold_one_preference_is_broken(leaf):
    plan = solve(crossed("ax0 ay0 bx0 by0") + gang("g", "4x8", slices=pairs(leaf=leaf, clique="preferred")))
    assert (plan.status, plan.score.gpus, plan.score.broken_preferences) == ("optimal", 32, 1)


def test_greedy_passes_over_leaves_whose_room_is_in_odd_cliques():
    odd = " ".join(f"{leaf}{clique}0" for leaf in "abcdefghijklmnopqrst" for clique in "wxyz")
    slices = [{"size": 4, "required": "leaf"}, {"size": 2, "required": "clique"}]
    round = round_of(crossed(f"{odd} ux0 ux1 uy0 uy1 uz0") + gang("g", "4x8", slices=slices))
    assert ranked(closeknit.solve(round, time_limit=0)) == ["ux", "ux", "uy", "uy"]


def test_a_gang_is_told_that_its_leaves_lack_whole_inner_slices():
    slices = [{"size": 4, "required": "leaf"}, {"size": 2, "required": "clique"}]
    plan = solve(crossed("ax0 ax1 ax2 ay0 bz0 bz1") + gang("g", "4x8", slices=slices))
    assert message(plan, "g").startswith("needs 1 slice of 4 pods, each in one leaf; 0 fit")


def test_too_many_entries_are_refused():
    slices = pairs(leaf="preferred", clique="preferred") * 5
    with pytest.raises(InputError, match="the limit is 8 entries"):
        round_of(crossed("ax0") + gang("g", "2x8", slices=slices))


@pytest.mark.parametrize("seed", range(25))
def test_no_order_of_eight_ranks_does_better(seed):
    """The gang needs every node, so only the ranks are open. The brute force stops at four pods."""
    dice = random.Random(seed)
    cells = dice.choice(["ax ay bx by " * 2, "ax ax ax ay bx by by by", "ax ax ay ay ax ay bx by"]).split()
    slices = [
        {"size": size, dice.choice(["required", "preferred", "preferred"]): level}
        for size in (4, 2)
        for level in dice.sample(["leaf", "clique"], dice.choice([1, 2]))
    ]

    def cut(order, need):
        rules = [(one["size"], one[need] == "clique") for one in slices if need in one]
        return sum(any(order[n][at] != order[n - n % size][at] for n in range(8)) for size, at in rules)

    costs = [cut(order, "preferred") for order in set(permutations(cells)) if not cut(order, "required")]
    names = " ".join(f"{cell}{n}" for n, cell in enumerate(cells))
    plan = solve(crossed(names) + gang("g", "8x8", slices=slices))
    assert plan.status == "optimal"
    assert (cut(ranked(plan), "preferred") if plan.placements else None) == min(costs, default=None)
