import re
import subprocess
import sys
from pathlib import Path


def test_the_loop_runs_its_60_rounds_and_gangs_end(tmp_path):
    program = Path(__file__).parents[1] / "examples" / "loop.py"
    printed = subprocess.check_output([sys.executable, program], cwd=tmp_path, text=True)
    changes = re.findall(r"(\d+) GPUs start, (\d+) stop", printed)
    assert len(changes) == 60 and "60 rounds" in printed
    assert sum(int(started) - int(stopped) for started, stopped in changes) > 2 * 1024
