"""`snapshot --slurm` where Slurm cannot be asked. tests/slurm has it on a real one."""

from typer.testing import CliRunner

from closeknit.cli import app


def snapshot(path, *flags):
    done = CliRunner().invoke(app, ["snapshot", "--slurm", *flags], env={"PATH": str(path)})
    assert (done.exit_code, done.stdout) == (2, "")
    return done.stderr


def test_without_scontrol(tmp_path):
    assert "scontrol is not on the PATH" in snapshot(tmp_path)


def test_what_scontrol_says_when_it_fails_is_passed_on(tmp_path):
    (tmp_path / "scontrol").write_text("#!/bin/sh\necho 'Unable to contact slurm controller' >&2\nexit 1\n")
    (tmp_path / "scontrol").chmod(0o755)
    assert snapshot(tmp_path) == "error: scontrol show nodes: Unable to contact slurm controller\n"


def test_the_flags_for_kubernetes_are_refused(tmp_path):
    assert "goes with none of the flags for Kubernetes" in snapshot(tmp_path, "--whole-cluster")
