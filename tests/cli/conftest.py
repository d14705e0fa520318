import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def closeknit():
    """Run the command as a user does, in the folder of the Slurm fixtures."""

    def run(*arguments, stdin="", python=(), **options):
        return subprocess.run(
            [sys.executable, *python, "-m", "closeknit", *map(str, arguments)],
            input=stdin,
            encoding="utf-8",
            cwd=Path(__file__).parents[2] / "fixtures" / "slurm",
            timeout=120,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    return run
