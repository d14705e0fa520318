"""Clients that are generated from the running service, with the generators' default flags, work."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
GENERATORS = Path(sys.prefix) / "generators"
INSTALL = "install npm, and run `make generators`"


def run(folder, *command):
    """What it prints, on both streams."""
    path = f"{GENERATORS / 'bin'}{os.pathsep}{os.environ['PATH']}"  # the generator formats with its own ruff
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(folder / "closeknit-client")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_python(service, program, tmp_path):
    generator = program(str(GENERATORS / "bin" / "openapi-python-client"), INSTALL)
    (tmp_path / "openapi.json").write_bytes(service.client.get("/openapi.json").content)
    said = run(tmp_path, generator, "generate", "--path", "openapi.json", "--fail-on-warning")
    assert said.startswith("Generating") and len(said.splitlines()) == 1, said
    assert run(tmp_path, GENERATORS / "bin" / "python", HERE / "calls.py", service.url) == "done\n"


def test_typescript(service, program, tmp_path):
    generator, compiler = (
        program(str(GENERATORS / "node_modules" / ".bin" / name), INSTALL)
        for name in ("openapi-typescript", "tsc")
    )
    (tmp_path / "node_modules").symlink_to(GENERATORS / "node_modules")
    (tmp_path / "openapi.json").write_bytes(service.client.get("/openapi.json").content)
    (tmp_path / "service.mts").write_text(f"export const baseUrl = {json.dumps(service.url)};")
    shutil.copy(HERE / "calls.mts", tmp_path)
    run(tmp_path, generator, "openapi.json", "--output", "schema.d.ts")
    run(tmp_path, compiler, "--strict", "--module", "nodenext", "--target", "es2022", "calls.mts")
    assert json.loads(run(tmp_path, "node", "calls.mjs").splitlines()[0]) == {
        "started": ["large"],
        "gpus": 24,
        "ok": True,
        "waiting": ["late: capacity"],
        "codes": ["unknownName", "unknownName"],
    }
