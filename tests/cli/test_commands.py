import json
import os
import signal
import subprocess
import sys

import pytest

NOTEBOOK = {
    "gang": "notebook",
    "pods": [{"role": "main", "index": 0, "node": "gpu01", "gpus": ["gpu-0", "gpu-1"]}],
}


def imported(stderr):
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in stderr.splitlines()}


@pytest.mark.parametrize("arguments", [["--help"], ["--version"]])
def test_help_and_version_import_nothing_heavy(closeknit, arguments):
    done = closeknit(*arguments, python=["-X", "importtime"])
    assert done.returncode == 0 and "closeknit" in done.stdout
    assert not imported(done.stderr) & {"numpy", "pydantic", "ortools", "highspy", "networkx", "yaml"}


def test_convert_merges_files_and_standard_input(closeknit):
    done = closeknit("convert", "topology.conf", "-", stdin="nodes: [{name: 'gpu[16-17]', gpus: 1}]")
    assert done.returncode == 0
    assert [node["name"] for node in json.loads(done.stdout)["nodes"][-3:]] == ["gpu16", "login1", "gpu17"]
    assert done.stderr.startswith('warning: <stdin>:1: nodes[0].name: the fabric lacks "gpu17"')
    assert done.stderr.count("\n") == 1


def test_each_fault_is_one_unwrapped_line(closeknit):
    done = closeknit("convert", "jobs.yaml", env=os.environ | {"COLUMNS": "30"})
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines() == [
        f'error: jobs.yaml:{line}: gangs[{gang}].topology.required: no level "{level}". The levels are node.'
        for line, gang, level in [(10, 0, "spine"), (14, 1, "leaf"), (22, 3, "leaf")]
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["convert", "gone.yaml"], "gone.yaml: no such file"),
        (["convert", "jobs.yaml", "-o", "xml"], "xml"),
        (["generate", "bussy", "1k", "1"], 'Did you mean "busy"?'),
        (["verify", "topology.conf"], "then the plan"),
        (["verify", "topology.conf", "jobs.yaml"], "is a round, where a plan is expected"),
    ],
)
def test_bad_arguments_exit_2(closeknit, arguments, message):
    done = closeknit(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_generate_writes_what_convert_reads(closeknit):
    written = closeknit("generate", "islands", "tiny", 1, "-o", "yaml").stdout
    assert (
        closeknit("convert", "-", stdin=written).stdout == closeknit("generate", "islands", "tiny", 1).stdout
    )


def test_verify_accepts_a_sound_plan(closeknit):
    done = closeknit(
        "verify", "topology.conf", "jobs.yaml", "-", stdin=json.dumps({"placements": [NOTEBOOK]})
    )
    assert done.returncode == 0
    assert done.stdout.startswith("The plan is valid")


def test_verify_exits_1_for_a_broken_rule(closeknit):
    plan = json.dumps({"placements": [NOTEBOOK]}).replace("gpu01", "login1")
    done = closeknit("verify", "topology.conf", "jobs.yaml", "-", "-o", "json", stdin=plan)
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["ok"], verdict["violations"][0]["gang"]) == (1, False, "notebook")


def test_a_closed_pipe_is_no_error(closeknit):
    reader, writer = os.pipe()
    os.close(reader)
    done = closeknit("convert", "topology.conf", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


def test_ctrl_c_while_reading_is_quiet(tmp_path):
    os.mkfifo(fifo := tmp_path / "round")
    process = subprocess.Popen(
        [sys.executable, "-m", "closeknit", "convert", fifo],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    with fifo.open("w"):  # returns once the command has opened the other end
        process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


def test_a_shell_completes_flags(closeknit):
    asked = {"_CLOSEKNIT_COMPLETE": "complete_bash", "COMP_WORDS": "closeknit solve --ti", "COMP_CWORD": "2"}
    assert closeknit(env=os.environ | asked).stdout.split() == ["--time-limit"]
