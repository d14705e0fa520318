import pytest

from closeknit.models import ClusterSpares
from tests.adapters.kubernetes.builders import RACK, gang, holds, only, racks, translated


@pytest.mark.parametrize(("text", "level"), [("2", None), (f"{RACK}=2", RACK)])
def test_a_gang_and_a_cluster_ask_alike(text, level):
    asking = gang("g", 2, annotations={"closeknit.io/spares": text})
    round = translated(racks(2, 2), asking, spares=(ClusterSpares.spelled(text),)).round
    assert [(one.count, one.level) for one in (only(round).spares, *round.spares)] == [(2, level)] * 2


@pytest.mark.parametrize(("text", "words"), [("many", "must be a number"), ("row=1", "cannot be honoured")])
def test_a_gang_whose_spares_cannot_be_had_waits(text, words):
    assert words in holds(racks(2, 2), gang("g", 2, annotations={"closeknit.io/spares": text}))["default/g"]


def test_spares_by_a_level_that_the_cluster_lacks_are_told_of():
    found = translated(racks(2, 2), spares=(ClusterSpares.spelled("row=1"),))
    assert not found.round.spares and "no spares are kept by row" in found.warnings[0]
