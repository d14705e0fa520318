import pytest

from closeknit.adapters.fabric.tiers import reduce_to_tiers


def tiers(leaves, **children):
    return reduce_to_tiers(leaves, [(upper, lower) for upper, lowers in children.items() for lower in lowers])


def paths(found):
    return ["/".join(path.values()) for path in found.paths.values()]


def test_a_short_branch_keeps_its_name_on_the_way_up():
    found = tiers("abc", S="ab", T="Sc")
    assert (found.levels, found.boundary) == (("core", "spine", "leaf"), None)
    assert paths(found) == ["T/S/a", "T/S/b", "T/c/c"]


def test_each_disconnected_tree_is_one_domain_at_the_boundary():
    found = tiers("abcde", S="a", T="b", U="ST", V="cd")
    assert found.boundary == "core"
    assert paths(found) == ["U/S/a", "U/T/b", "V/V/c", "V/V/d", "e/e/e"]


def test_parallel_spines_are_one_domain():
    found = tiers("abc", S="ab", T="ab", U="c", X="SU", Y="TU")
    assert paths(found) == ["X+1/S+1/a", "X+1/S+1/b", "X+1/U/c"]
    assert (found.boundary, found.loose) == (None, ())


def test_spines_that_only_overlap_are_loose():
    assert tiers("abc", S="ab", T="bc").loose == ("S",)


def test_a_switch_with_no_nodes_below_is_left_out():
    found = tiers("ab", S="abx", T="y", U="T")
    assert (paths(found), found.boundary) == (["S/a", "S/b"], None)


def test_links_listed_both_ways_still_give_the_tree():
    found = tiers("ab", S="aU", T="bU", U="ST")
    assert found.cycle
    assert paths(found) == ["U/S/a", "U/T/b"]


def test_links_between_equals_add_a_level():
    found = tiers("abc", S="aT", T="bS", U="c")
    assert (paths(found), found.boundary) == (["S+1/S/a", "S+1/T/b", "U/U/c"], "core")


def test_levels_above_the_core_are_numbered():
    assert tiers("a", B="a", C="B", D="C", E="D").levels == ("tier5", "tier4", "core", "spine", "leaf")


def test_too_many_tiers_are_refused():
    with pytest.raises(ValueError, match="16 tiers"):
        reduce_to_tiers(["0"], [(str(n + 1), str(n)) for n in range(5000)])
