import pytest
from hypothesis import given, strategies

from closeknit.models.hostlist import brief, compress, expand


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("login", "login"),
        ("n[1-3]", "n1 n2 n3"),
        ("n[08-10]", "n08 n09 n10"),
        ("n[9-10]", "n9 n10"),
        ("n[1,5-6]", "n1 n5 n6"),
        ("n[1-2]-ib", "n1-ib n2-ib"),
        ("r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"),
        ("n[1-2], login,", "n1 n2 login"),
    ],
)
def test_expand(text, names):
    assert expand(text) == names.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("n[1-2", "do not pair up"),
        ("n1]", "do not pair up"),
        ("n[[1]]", "do not pair up"),
        ("n[]", "is not a number"),
        ("n[a-c]", "is not a number"),
        ("n[3-1]", "runs backwards"),
        (",", "names nothing"),
        ("n[1-1000000000]", "limit of 200,000 nodes"),
        ("a[1-1000]b[1-1000]c[1-1000]", "limit of 200,000 nodes"),
        pytest.param("n" * 253 + "[1-2]", "more than 253 characters", id="long"),
    ],
)
def test_bad_range(text, words):
    with pytest.raises(ValueError, match=words):
        expand(text)


def test_the_limit_counts_every_item():
    assert len(expand("a[1-2],b[1-2]", limit=4)) == 4
    with pytest.raises(ValueError, match="limit"):
        expand("a[1-2],b[1-2]", limit=3)


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("", ""),
        ("n1", "n1"),
        ("n01 n02 n03 n07", "n[01-03,07]"),
        ("n9 n10", "n[9-10]"),
        ("n2 n1", "n[2,1]"),
        ("n1 n02", "n[1,02]"),
        ("n1 n2 login n3", "n[1-2],login,n3"),
    ],
)
def test_compress(names, text):
    assert compress(names.split()) == text


NUMBERED = strategies.builds(
    "{}{:0{}}".format,
    strategies.sampled_from(["", "n", "n", "n", "r1-n"]),
    strategies.integers(7, 12) | strategies.integers(0, 10**20),
    strategies.integers(1, 3),
)


@given(strategies.lists(NUMBERED | strategies.text("ab-.019", min_size=1), min_size=1))
def test_expand_undoes_compress(names):
    assert expand(compress(names)) == names


def test_for_a_person_a_range_may_stand_before_a_domain():
    names = ["n1.lab.org", "n2.lab.org", "m1.lab.org", "10.0.0.1", "10.0.0.2", "login"]
    assert brief(names) == "n[1-2].lab.org,m1.lab.org,10.0.0.[1-2],login"
    assert expand(brief(names)) == names
