import json

import pytest

from closeknit import InputError
from closeknit.adapters.core.decode import decode
from closeknit.adapters.traces import gavel
from closeknit.adapters.traces.counts import are_counts, parse_counts
from closeknit.adapters.traces.throughputs import read_throughputs

TEN = 'LM (batch size 5)\tpython3 "a b.py"\tdir\t--steps\t1\t900\t4\t5\t1.2\t60.5\n'
SEVEN = "LM (batch size 5)\tpython3 a.py\t--steps\t1\t900\t60.5\t4\n"


def jobs(text, encoding="utf-8"):
    decoded = decode("t.trace", text.encode(encoding))
    assert gavel.recognises(decoded)
    return [(job.kind, job.steps, job.arrival, job.weight, job.slo) for job in gavel.read(decoded)]


def test_both_layouts():
    kind = ("LM (batch size 5)", 4)
    assert jobs(TEN + SEVEN) == [(kind, 900, 60.5, 5, 1.2), (kind, 900, 60.5, 1, None)]


def test_a_file_as_people_save_it():
    quoted = "\t".join(f'"{cell}"' for cell in SEVEN.strip().split("\t"))
    assert jobs(f"# jobs\r\n\r\n{quoted}\t\t\r\n", "utf-16") == jobs(SEVEN)
    assert jobs(SEVEN.replace("\t", ";")) == jobs(quoted.replace("\t", ",")) == jobs(SEVEN)
    assert jobs(SEVEN.replace("LM", "e\u0301")) == jobs(SEVEN.replace("LM", "\u00e9"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (TEN.replace("\t60.5", ""), "this line has 9"),
        (TEN.replace("900", "many"), "steps column must be a whole number"),
        (TEN.replace("\t4\t", "\t0\t"), "scale factor column"),
        (TEN.replace("60.5", "nan"), "arrival column"),
        (TEN.rsplit("\t", 3)[0], "Is a column missing"),
    ],
)
def test_a_malformed_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"^t.trace:2: .*{cause}"):
        jobs(TEN + line)


def test_throughputs_alone_in_pairs_and_spread():
    table = read_throughputs("fixtures/v1/policies/throughputs.json")
    assert table.solo["vision", 1] == {"v100": 10, "k80": 2.5} and table.spread == {
        ("language", 2): {"v100": 1}
    }
    assert table.paired["speech", 1]["vision", 1] == {"v100": 16, "k80": 0}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"a": {"null": 1}}, "must be a job type and its GPUs"),
        ({"('a', 1)": {}}, 'has no "null" entry'),
        ({"('a', 1)": {"null": -1}}, "a rate must be 0"),
        ({"('a', 1)": {"null": 1, "('a', 1)": 1}}, "must be two rates"),
    ],
)
def test_a_bad_table_is_named(entry, cause, tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({"v100": entry}, indent=1))
    with pytest.raises(InputError, match=rf"t\.json:\d: v100\..*{cause}"):
        read_throughputs(tmp_path / "t.json")


def test_counts():
    assert parse_counts("4:0:2") == {"v100": 4, "k80": 2}
    assert parse_counts("H100 = 64, a100=128,") == {"h100": 64, "a100": 128}
    assert not any(map(are_counts, ["cluster.yaml", "runs/size=4/cluster.yaml", "C:\\cluster.yaml"]))
