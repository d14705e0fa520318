import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
RACKS, POWER = ROOT / "examples/racks.yaml", "--rule=examples.power_cap:power"
MINE = """import closeknit
broken = closeknit.GangRule("odd", lambda gang, nodes: nodes[0].labels["parity"])
number = 3
"""


@pytest.fixture
def run(closeknit, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(tmp_path)])}
    return lambda *arguments, **options: closeknit(*arguments, env=env, **options)


def test_solve_keeps_a_rule_and_verify_checks_it(run):
    kept, free = (run("solve", RACKS, "--time-limit=0", "-o", "json", *rule).stdout for rule in ([POWER], []))
    assert [json.loads(plan)["score"]["gpus"] for plan in (kept, free)] == [80, 96]
    assert run("verify", RACKS, "-", POWER, stdin=kept).returncode == 0
    refused = run("verify", RACKS, "-", POWER, stdin=free)
    assert refused.returncode == 1 and "rack a uses 22,400, and its cap is 17,000" in refused.stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mine:broken", "mine.py:2: the rule odd failed: KeyError: 'parity'"),
        ("mine:number", "--rule: mine:number must be a closeknit.DomainCap or"),
        ("mine:brokn", 'mine has no rule "brokn". Did you mean "broken"?'),
    ],
)
def test_a_faulty_rule_is_one_line(run, name, words):
    done = run("solve", RACKS, "--time-limit=0", "--rule", name)
    assert done.returncode == 2 and words in done.stderr and done.stderr.count("\n") == 1
