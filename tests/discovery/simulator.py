import os
import secrets
import shlex
import subprocess
import sys
from pathlib import Path

from deploy.local.control_plane import spawn, until
from tests.adapters.fabric.networks import for_ibsim

INSTALL = "apt-get install infiniband-diags ibsim-utils"


class Simulator:
    """The real `ibnetdiscover` on a fabric that ibsim simulates, over a socket of this test's own."""

    def __init__(self, folder, ibsim, ibnetdiscover):
        self._folder, self._ibsim, self._process = folder, ibsim, None
        library = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"))
        wrapper = folder / "ibnetdiscover"
        wrapper.write_text(f'#!/bin/sh\nLD_PRELOAD={library} exec {shlex.quote(ibnetdiscover)} "$@"\n')
        wrapper.chmod(0o755)
        self._env = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}

    def cable(self, cables):
        self.stop()
        self._env["IBSIM_SOCKNAME"] = socket = f"closeknit-{secrets.token_hex(4)}"
        (self._folder / "net").write_text(for_ibsim(cables))
        self._process = spawn(
            [self._ibsim, "-s", "-n", self._folder / "net"], self._folder / "log", env=self._env
        )
        until(lambda: f"@{socket}:ctl" in Path("/proc/net/unix").read_text(), "ibsim")

    def closeknit(self, *arguments):
        command = [sys.executable, "-m", "closeknit", *map(str, arguments)]
        return subprocess.run(
            command, env=self._env, cwd=self._folder, capture_output=True, text=True, timeout=300
        )

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
