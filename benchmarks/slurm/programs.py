"""Find or fetch Debian's Slurm. `python -m benchmarks.slurm.programs` fetches it.

The packages are only unpacked, so that no service is installed or started.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

INSTALL = "on Debian, run `apt-get update` and `python -m benchmarks.slurm.programs`"
ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "closeknit" / "slurm"

_PACKAGES = ("slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins", "munge")
_FOR_JSON = "slurm-wlm-plugins"
"""Of its many dependencies, the JSON plugins need only those that the others bring."""


def find(name: str) -> str | None:
    return shutil.which(name, path=f"{ROOT}/usr/bin{os.pathsep}{ROOT}/usr/sbin")


def provision() -> None:
    if find("slurmctld") or not shutil.which("apt-get"):
        return
    planned = ["apt-get", "--simulate", "--no-install-recommends", "install", *_PACKAGES]
    missing = re.findall(r"^Inst (\S+)", subprocess.run(planned, capture_output=True, text=True).stdout, re.M)
    ROOT.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT.parent) as folder:
        fetch = [
            "apt-get",
            "-qq",
            "-oAPT::Sandbox::User=root",
            "download",
            *{*missing, *_PACKAGES, _FOR_JSON},
        ]
        if subprocess.run(fetch, cwd=folder).returncode:
            return
        root = Path(folder) / "root"
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, root], check=True)
        for daemon in (root / "usr" / "sbin").glob("*-wlm"):
            daemon.with_name(daemon.name.removesuffix("-wlm")).symlink_to(daemon.name)
        root.rename(ROOT)


if __name__ == "__main__":
    provision()
    if not find("slurmctld"):
        print(f"warning: no Slurm: {INSTALL}", file=sys.stderr)
