"""A gang that waits for an NVLink domain is told so in numbers."""

from tests.cases.building import cluster, gang, message, node, solve

CLIQUES = sum(
    (node(f"a{n}", {"clique": clique}) for n, clique in enumerate("xxxyyy")), cluster(side_levels=["clique"])
)


def test_a_gang_larger_than_any_domain():
    plan = solve(CLIQUES + gang("g", "4x8", required="clique"))
    assert message(plan, "g") == "needs 4 pods in one clique; the best, x, has room for 3"


def test_slices_that_the_domains_cannot_hold():
    plan = solve(CLIQUES + gang("g", "6x8", slices=[{"size": 2, "required": "clique"}]))
    assert message(plan, "g").startswith("needs 3 slices of 2 pods, each in one clique; 2 fit")


def test_a_gang_that_loses_its_domain_to_others():
    rivals = gang("p", "2x8", required="clique", priority=1) + gang("q", "2x8", required="clique", priority=1)
    said = message(solve(CLIQUES + rivals + gang("g", "2x8", required="clique")), "g")
    assert said.endswith("has room for 1 once p, q have started, ahead of it")
