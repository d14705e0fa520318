"""The iterator in real PyTorch jobs, on the CPU and on loopback. Only `make proof` runs these."""

import os
import signal
from ast import literal_eval
from pathlib import Path

import pytest

from deploy.local.control_plane import free_port, spawn, until

pytestmark = [pytest.mark.proof, pytest.mark.torch]

JOB = Path(__file__).with_name("torch_job.py")
PATIENCE = 600


class Ranks:
    """Each is the first process of its own group, as under torchrun."""

    def __init__(self, python, env, folder):
        self._python, self._env, self._folder, self._all = python, env, folder, []

    def start(self, *flags, ranks=2):
        env = self._env | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
        return [
            self._spawn([JOB, *flags], env | {"WORLD_SIZE": str(ranks), "RANK": str(rank)})
            for rank in range(ranks)
        ]

    def torchrun(self, *flags):
        where = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", f"--shutdown-timeout={PATIENCE}"]
        return self._spawn(
            ["-m", "torch.distributed.run", "--nproc-per-node=2", *where, JOB, *flags], self._env
        )

    def _spawn(self, arguments, env):
        self._all.append(spawn([self._python, *arguments], self._folder / "log", env=env, cwd=self._folder))
        return self._all[-1]

    def interrupt(self, send):
        def has_paused():
            assert self._all[-1].poll() is None, self.log()
            return (self._folder / "paused").exists()

        until(has_paused, "the pause", PATIENCE)
        send()
        (self._folder / "go").touch()

    def saved(self):
        """The step and the weights, which all ranks must have saved alike."""
        files = list(self._folder.glob("saved-*"))
        assert len(files) == len(list(self._folder.glob("pid-*"))), self.log()
        [text] = {file.read_text() for file in files}
        return literal_eval(text)

    def log(self):
        return (self._folder / "log").read_text()

    def close(self):
        for process in self._all:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def codes(processes):
    return [process.wait(PATIENCE) for process in processes]


@pytest.fixture
def ranks(torch_python, torch_env, tmp_path):
    ranks = Ranks(torch_python, torch_env | {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}, tmp_path)
    yield ranks
    ranks.close()


def test_three_ranks_stop_with_the_one_that_is_signalled_and_end_as_if_unbroken(ranks, tmp_path):
    assert codes(ranks.start(ranks=3)) == [0] * 3, ranks.log()
    unbroken = ranks.saved()
    (tmp_path / "state.pt").unlink()
    started = ranks.start("--pause=step", ranks=3)
    ranks.interrupt(started[-1].terminate)
    assert codes(started) == [143] * 3 and ranks.saved()[0] == 6, ranks.log()
    assert codes(ranks.start(ranks=3)) == [0] * 3, ranks.log()
    assert ranks.saved() == unbroken


@pytest.mark.parametrize(
    ("start", "pause", "steps"),
    [("fork", "step", 6), ("fork", "validation", 12), ("spawn", "step", 6), ("spawn", "fetch", 5)],
)
def test_a_signal_to_a_ranks_whole_group_loses_no_step(ranks, start, pause, steps):
    """Spawned workers die of it. A batch that they owe never comes, although the other rank has its own."""
    started = ranks.start(f"--pause={pause}", f"--start={start}", "--workers=1")
    ranks.interrupt(lambda: os.killpg(started[-1].pid, signal.SIGTERM))
    assert codes(started) == [143] * 2, ranks.log()
    # A worker reaches its slow batch while the rank is up to two steps behind.
    assert ranks.saved()[0] in (range(steps - 3, steps + 1) if pause == "fetch" else [steps])


def test_under_torchrun_every_rank_saves(ranks):
    launcher = ranks.torchrun("--pause=step")

    def evict():
        launcher.terminate()
        until(lambda: ranks.log().count("closing signal SIGTERM") == 2, "torchrun to pass it on", PATIENCE)

    ranks.interrupt(evict)
    launcher.wait(PATIENCE)
    assert ranks.saved()[0] >= 6
