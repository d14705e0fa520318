"""Ask a running Slurm for all that a round needs. It only reads."""

import os
import re
import subprocess

from closeknit.adapters.core.source import warn
from closeknit.models import InputError

_SECONDS = 120
_TRIES = 3
_AT_REST = ("partitions", "reservations", "topology", "config")
_ENVIRONMENT = {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0", "LC_ALL": "C"}
"""Times that need no zone, and arrays whose lists of tasks are whole."""
_OTHER_FORMS = ("SLURM_JSON", "SLURM_YAML")


def collect() -> list[tuple[str, bytes]]:
    """Each command with its output. The text of `scontrol` is the one form that all releases share."""
    nodes = _show("nodes")
    for _ in range(_TRIES):  # a job that starts or ends between the two would be in only one of them
        jobs, before, nodes = _show("jobs"), nodes, _show("nodes")
        if _in_use(before) == _in_use(nodes):
            break
    shown = {"nodes": nodes, "jobs": jobs} | {what: _show(what) for what in _AT_REST}
    if not re.search(rb"(?:Switch|Block)Name=", shown["topology"]):
        warn("Slurm shows no switches or blocks, so the round has no network")
        del shown["topology"]
    return [(f"scontrol show {what}", output) for what, output in shown.items() if output.strip()]


def _in_use(nodes: bytes) -> list[bytes]:
    return re.findall(rb"\s(?:GresUsed|AllocTRES)=\S*", nodes)


def _show(what: str) -> bytes:
    name = f"scontrol show {what}"
    environment = {key: value for key, value in os.environ.items() if key not in _OTHER_FORMS} | _ENVIRONMENT
    try:
        done = subprocess.run(
            ["scontrol", "--all", "--details", "show", what],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except FileNotFoundError:
        raise InputError("scontrol is not on the PATH. Run this on a login node.", ("--slurm",)) from None
    except OSError as error:
        raise InputError(f"cannot be run: {error.strerror}", file=name) from None
    except subprocess.TimeoutExpired:
        raise InputError(f"gave no answer in {_SECONDS} s", file=name) from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
        raise InputError(said[-1] if said else f"ended with status {done.returncode}", file=name)
    return done.stdout
