import json
import runpy

import pytest

from closeknit import InputError, Round
from closeknit.adapters.writers.documents import write_round
from closeknit.planning.generated import FAMILIES, generate


@pytest.mark.parametrize(("size", "seed"), [("tiny", 0), ("1k", 1), ("10k", 2)])
@pytest.mark.parametrize("family", FAMILIES)
def test_rounds_are_those_that_the_peers_were_measured_on(shared, family, size, seed):
    make_round = runpy.run_path(str(shared / "tools" / "make_round.py"))["make_round"]
    assert generate(family, size, seed) == Round.parse(make_round(family, size, seed))


@pytest.mark.parametrize("family", ["busy", "planted", "nvl72", "islands"])
def test_rounds_are_spelled_as_the_outside_scorer_reads_them(shared, family):
    make_round = runpy.run_path(str(shared / "tools" / "make_round.py"))["make_round"]
    assert json.loads(write_round(generate(family, "1k", 1), "json")) == make_round(family, "1k", 1)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_seed_alone_decides(family):
    assert generate(family, "tiny", 1) == generate(family, "tiny", 1) != generate(family, "tiny", 2)


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="The families are busy, planted"):
        generate("idle", "1k", 1)
    with pytest.raises(InputError, match="The sizes are tiny, 1k"):
        generate("busy", "2k", 1)
