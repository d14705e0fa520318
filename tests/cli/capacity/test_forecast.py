import json

import pytest

from closeknit.api.examples import LIVE, TRACE

TEXT = "topology.conf scontrol-show-jobs.txt sinfo-N-gres.txt scontrol-show-reservations.txt"


@pytest.mark.parametrize("files", [TEXT, "topology.conf squeue.json sinfo.json"])
def test_job_28_of_a_real_slurm_starts_in_six_hours(closeknit, shared, files):
    paths = [shared / "data/slurm-live" / name for name in files.split()]
    answer = json.loads(closeknit("ask", "when", *paths, "-o", "json").stdout)
    first, *held = answer["gangs"]
    assert (answer["placer"], first["gang"], sorted(first["waitsFor"])) == ("slurm", "28", ["25", "27"])
    assert first["startsIn"] == pytest.approx(6 * 3600, abs=60)
    assert {one["startsIn"] for one in held} == {None}


def test_a_table_has_the_answer_and_what_it_assumes(closeknit, tmp_path):
    (tmp_path / "jobs.csv").write_text(TRACE)
    flags = "--add", "1", "--trace", tmp_path / "jobs.csv", "--report", tmp_path / "racks.html"
    done = closeknit("ask", "capacity", "-", *flags, stdin=json.dumps(LIVE))
    assert done.stdout.startswith('With "add 1 rack", the GPU-weighted wait goes from ')
    assert "\nAssumed\n" in done.stdout and (tmp_path / "racks.html").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("maintenance - --nodes a --for soon", '--for: "soon" is not a duration'),
        ("capacity - --drain c", '--drain: no node or domain "c"'),
        ("savings - --trace none.txt", "none.txt: "),
    ],
)
def test_bad_input_names_its_flag_or_file(closeknit, words, message):
    done = closeknit("ask", *words.split(), stdin=json.dumps(LIVE))
    assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith(f"error: {message}")
