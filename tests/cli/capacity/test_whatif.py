import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from closeknit.cli import app

EXAMPLES = Path(__file__).parents[3] / "examples"
TENANTS, SCENARIOS = EXAMPLES / "tenants.yaml", EXAMPLES / "scenarios.yaml"


def run(*words, stdin=None):
    return CliRunner().invoke(app, list(map(str, words)), input=stdin, catch_exceptions=False)


def names(result):
    return [one["name"] for one in json.loads(result.stdout)["scenarios"]]


def test_the_table_tells_each_story_and_then_the_figures():
    lines = [
        " ".join(line.split()) for line in run("whatif", TENANTS, "--scenario", SCENARIOS).stdout.splitlines()
    ]
    assert "now starts distill" in lines and "GPUs in service 80 (-32) 48 (+16) 96 80 80" in lines


def test_flags_make_one_scenario_or_one_each():
    flags = ["--drain", "a[1-2]", "--add", "1", "--submit", "2x8:leaf", "--quota", "speech=8", "-o", "json"]
    assert len(names(run("whatif", TENANTS, *flags))) == 2
    each = ["today", "drain a[1-2]", "add 1 rack", "submit new", "speech quota 8"]
    assert names(run("whatif", TENANTS, *flags, "--each")) == each


def test_names_stay_text_in_csv():
    roles = [{"name": "w", "replicas": 99, "gpus": 8}]
    hostile = ["=1+1", '</script><img onerror="x">,']
    scenarios = [
        {"name": name, "finish": "distill", "submit": {"name": name, "roles": roles}} for name in hostile
    ]
    text = run(
        "whatif", EXAMPLES / "demo.yaml", "--scenario", "-", "-o", "csv", stdin=json.dumps(scenarios)
    ).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["scenario"] for row in rows] == ["today", "'=1+1", hostile[1]]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert "=1+1" in rows[1]["waiting"] and rows[0]["startedGpus"] == "120"


@pytest.mark.parametrize(
    ("words", "stdin", "line"),
    [
        (["whatif", "--drain", "a11"], None, 'error: --drain: no node or domain "a11". Did you mean "a1"?'),
        (["whatif", "--submit", "big"], None, 'error: --submit: "big" is not'),
        (["whatif", "--quota", "speech=many"], None, "error: --quota"),
        (["whatif", "--scenario", "-"], "- drain: a\n- fail: b44", "2: [1].fail"),
        (["ask", "moves", "--gang", "asrr"], None, 'error: --gang: no gang "asrr". Did you mean "asr"?'),
        (["ask", "moves"], None, "error: give --gang NAME or --submit"),
        (["ask", "defrag", "--free", "rack"], None, 'error: --free: no unit "rack"'),
        (["ask", "drain", "--nodes", "11"], None, "error: --nodes: must be from 1 to the 10"),
    ],
)
def test_bad_input_is_one_line_and_status_2(words, stdin, line):
    result = run(*words, TENANTS, stdin=stdin)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert line in result.stderr


@pytest.mark.parametrize(
    ("words", "summary"),
    [
        (["largest", "--gpus", "2"], "At most 20 pods in the cluster; 15 in one leaf; 4 in one node."),
        (["moves", "--gang", "asr"], "Moving 1 gang of 2 GPUs starts asr. No way moves fewer GPUs."),
        (
            ["nodes", "--submit", "5x8:leaf", "--rack-size", "6"],
            "Adding 2 nodes like a1, in racks of up to 6, starts new: 2 in a. No fewer do.",
        ),
        (["defrag", "--free", "leaf"], "Moving 1 gang of 2 GPUs frees 1 more leaf. No moves free more."),
        (["failure"], "Whichever leaf fails, everything can restart. At worst, b stops 22 GPUs."),
        (["drain", "--nodes", "5"], "Draining these 5 nodes disturbs 1 gang of 2 GPUs."),
    ],
)
def test_each_question_as_a_table_and_as_json(words, summary):
    table, document = (
        run("ask", *words, TENANTS),
        json.loads(run("ask", *words, TENANTS, "-o", "json").stdout),
    )
    assert table.stdout.startswith(summary) and table.stdout.count("\n") > 3
    assert document["summary"].startswith(summary) and document["proven"]


def test_a_terminal_shows_progress_and_ctrl_c_prints_what_is_finished(tmp_path):
    (tmp_path / "many.json").write_text(json.dumps([{"priorities": {"asr": n}} for n in range(1, 1000)]))
    screen, terminal = pty.openpty()
    words = ["whatif", TENANTS, "--scenario", tmp_path / "many.json", "-o", "json"]
    with subprocess.Popen(
        [sys.executable, "-m", "closeknit", *words],
        stdout=(tmp_path / "out.json").open("w"),
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "200"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"solving asr at priority" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"interrupted" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    comparison = json.loads((tmp_path / "out.json").read_text())
    assert process.returncode == 130 and comparison["unfinished"]
    assert len(comparison["scenarios"]) + len(comparison["unfinished"]) == 1000


def test_the_table_says_why_a_gang_now_waits():
    words = " ".join(run("whatif", TENANTS, "--submit", "wide=1x9", "--effort", 0).stdout.split())
    assert "why wide: needs 9 GPUs in one node" in words


def test_questions_take_the_levels_of_a_dump():
    status = {"allocatable": {"nvidia.com/gpu": "8"}}
    nodes = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"row": name[0]}},
            "status": status,
        }
        for name in ("a1", "a2", "b1")
    ]
    result = run("ask", "largest", "-", "--gpus", 8, "--levels", "row", stdin=json.dumps(nodes))
    assert "3 pods in the cluster; 2 in one row" in result.stdout
