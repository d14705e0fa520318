import pytest

from closeknit import InputError, Round


def round_with(cluster=None, own=None, levels=("spine", "leaf")):
    gang = {"name": "g", "roles": [{"name": "w"}], "slowdown": own}
    return Round.parse({"levels": levels, "gangs": [gang], "options": {"slowdown": cluster}})


@pytest.mark.parametrize(
    ("cluster", "own", "shares"),
    [
        (None, None, [0.06, 0.03, 0.06]),
        ("10 %", None, [0.1, 0.1, 0.1]),
        ({"spine": "20%"}, None, [0.2, 0, 0]),
        ("leaf=5%, node=0.5", None, [0, 0.05, 0.5]),
        (None, {"leaf": 0}, [0.06, 0, 0.06]),
        ({"spine": 0.2}, 0.01, [0.01, 0.01, 0.01]),
    ],
)
def test_a_gang_goes_before_the_cluster_and_that_before_the_default(cluster, own, shares):
    round = round_with(cluster, own)
    assert round.slowdown_of(round.gangs[0]) == shares
    assert Round.parse(round.model_dump(mode="json")) == round


@pytest.mark.parametrize(
    ("cluster", "own", "said"),
    [
        ("fast", None, 'options.slowdown: must be a share such as 0.05 or 5%.* not "fast"'),
        (10, None, "options.slowdown: must be a share"),
        (True, None, "options.slowdown: must be a share"),
        ({"leaf": "nan"}, None, "options.slowdown.leaf: must be a share"),
        ({"rack": 0.1}, None, 'options.slowdown.rack: no level "rack"'),
        (None, {"rack": 0.1}, r'gangs\[0\].slowdown.rack: no level "rack"'),
    ],
)
def test_a_bad_one_is_named(cluster, own, said):
    with pytest.raises(InputError, match=said):
        round_with(cluster, own)
