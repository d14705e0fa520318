"""A real Slurm on loopback, with made-up GPU nodes on which jobs really run."""

import getpass
import os
import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

from benchmarks.slurm import programs

_SETTINGS = """\
ClusterName=lab
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1000
SchedulerParameters={parameters}
TopologyPlugin=topology/tree
GresTypes=gpu
MessageTimeout=60
SlurmdTimeout=0
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=DEFAULT Sockets=2 CoresPerSocket=32 ThreadsPerCore=1 RealMemory=1000000
{nodes}
PartitionName=train Nodes=ALL Default=YES MaxTime=7-00:00:00
PartitionName=first Nodes=gpu[01-{leaf:02}] MaxTime=1-00:00:00
"""
_PROMPT = "sched_interval=1,batch_sched_delay=0,bf_interval=1,bf_max_time=100,bf_yield_interval=10000000"
"""Slurm acts at once, and finishes each cycle however slow the machine is."""


def until(condition: Callable[[], object], what: str, seconds: float = 180, pause: float = 0.2) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Slurm never got to where {what}"
        time.sleep(pause)


class SlurmLab(ExitStack):
    """Nodes of 8 H100 from gpu01 up, in equal leaves. The odd ones have the feature `odd`."""

    def __init__(self, leaves: int, leaf_size: int) -> None:
        super().__init__()
        self.nodes = [f"gpu{number:02}" for number in range(1, leaves * leaf_size + 1)]
        self._leaf_size = leaf_size
        self._daemons: list[tuple[subprocess.Popen[bytes], Path]] = []

    def __enter__(self) -> Self:
        # Slurm listens on what the host's name resolves to, and has no setting for it.
        self._host = socket.gethostname().partition(".")[0]
        for name in (self._host, socket.gethostname()):
            assert socket.gethostbyname(name).startswith("127."), f"{name} must resolve to loopback"
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def _start(self) -> None:
        self.folder = folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        (self._plugins,) = programs.ROOT.glob("usr/lib/*/slurm-wlm")
        self.environment = {
            key: value for key, value in os.environ.items() if not key.startswith("SLURM")
        } | {
            "PATH": f"{programs.ROOT}/usr/bin:{programs.ROOT}/usr/sbin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{self._plugins.parent}:{self._plugins}",
            "SLURM_CONF": str(folder / "slurm.conf"),
        }
        self._ports = _free_ports(1 + len(self.nodes))
        self._configure(_PROMPT)
        self.run(f"mungekey --create --keyfile={folder}/munge.key")
        files = " ".join(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))
        self._daemon(f"munged --foreground --force --socket={folder}/munge.socket {files}")
        until((folder / "munge.socket").exists, "munge listens")
        self._daemon("slurmctld -D -c")
        for node in self.nodes:
            (folder / f"spool-{node}").mkdir()
            self._daemon(f"slurmd -D -N {node} -d {programs.find('slurmstepd')}")
        until(self._is_up, "all nodes are idle")
        self.callback(self.clear)  # or the jobs would outlive the daemons

    def _is_up(self) -> bool:
        for process, log in self._daemons:
            assert process.poll() is None, log.read_text()
        return set(self.run("sinfo -h -o %t", check=False).split()) == {"idle"}

    def _configure(self, parameters: str) -> None:
        folder, size = self.folder, self._leaf_size
        nodes = [
            f"NodeName={node} NodeAddr=127.0.0.1 Port={port} Gres=gpu:h100:8 "
            f"Features={'odd' if int(node[3:]) % 2 else 'even'}"
            for node, port in zip(self.nodes, self._ports[1:], strict=True)
        ]
        stated = {"host": self._host, "port": self._ports[0], "user": getpass.getuser(), "leaf": size}
        stated |= {"folder": folder, "plugins": self._plugins, "parameters": parameters}
        (folder / "slurm.conf").write_text(_SETTINGS.format(nodes="\n".join(nodes), **stated))
        leaves = [",".join(self.nodes[at : at + size]) for at in range(0, len(self.nodes), size)]
        switches = [f"SwitchName=leaf{number} Nodes={nodes}" for number, nodes in enumerate(leaves, 1)]
        switches.append(f"SwitchName=top Switches=leaf[1-{len(leaves)}]")
        (folder / "topology.conf").write_text("\n".join(switches) + "\n")
        for gpu in range(8):
            (folder / f"nvidia{gpu}").touch()
        (folder / "gres.conf").write_text(f"Name=gpu Type=h100 File={folder}/nvidia[0-7]\n")

    def tune(self, *parameters: str) -> None:
        """These `SchedulerParameters` from now on."""
        self._configure(",".join([_PROMPT, *parameters]))
        self.run("scontrol reconfigure")

    def _daemon(self, command: str) -> None:
        log = self.folder / f"daemon-{len(self._daemons)}.txt"
        with log.open("w") as output:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(command.split(), env=self.environment, cwd=self.folder, **streams)
        self._daemons.append((process, log))
        self.callback(_stop, process)

    def run(self, command: str, check: bool = True, **environment: str) -> str:
        done = subprocess.run(
            shlex.split(command),
            env=self.environment | environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not (check and done.returncode), f"{command}: {done.stderr}"
        return done.stdout

    def submit(self, options: str, command: str = "sleep 3000") -> str:
        """Gives the job's id."""
        return self.run(f"sbatch --parsable -o /dev/null {options} --wrap {shlex.quote(command)}").strip()

    def settle(self) -> None:
        """Until a whole cycle of backfill has seen the queue as it is, and started nothing."""

        before = None
        while before != (queue := self.run("squeue -h -o %i%T")) and "PENDING" in queue:
            before = queue
            until(partial(self._has_planned, self._cycles() + 2), "backfill runs")

    def _cycles(self) -> int:
        return int(self.run("sdiag").partition("Backfilling stats")[2].partition("cycles:")[2].split()[0])

    def _has_planned(self, cycles: int) -> bool:
        self.run("scontrol update PartitionName=first State=UP")  # backfill rests while nothing changes
        return self._cycles() >= cycles or not self.run("squeue -h --states=PENDING")

    def clear(self) -> None:
        self.run(f"scancel --state=PENDING --user={getpass.getuser()}")
        self.run(f"scancel --user={getpass.getuser()}")
        until(lambda: not self.run("squeue -h"), "no job is left")


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _free_ports(count: int) -> list[int]:
    """Below those that the kernel hands out, which another test might get before Slurm does."""
    ports = []
    for port in range(20_000 + os.getpid() % 100 * 100, 32_000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            break
    return ports
