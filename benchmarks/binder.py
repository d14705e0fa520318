"""The binder beside the real kube-scheduler, on one local control plane: python -m benchmarks.binder

Pods are created while the scheduler runs, and the clock goes from the first pod that a watch shows to the
last binding. With `--backlog`, the scheduler is paused until all pods exist, and the clock starts
when it resumes. Each run has a fresh control plane. `--soak` follows the binder's memory instead.

kube-scheduler has its default plugins, and a rate limit of 5,000 calls a second. The binder's CPU and memory
include its search process. The control plane shares the machine, and mostly sets the pace.
"""

import argparse
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event, Thread

import httpx

from benchmarks.served import children
from closeknit.kube.client.connection import connect
from closeknit.kube.client.resources import PODS, Object
from closeknit.kube.client.watching import Changed, watch
from closeknit.kube.client.writing import delete
from deploy.local import objects, programs
from deploy.local.chart import NAMESPACE, Chart, binder_command
from deploy.local.control_plane import ControlPlane, free_port, spawn, until

PER_LEAF, PER_SPINE = 32, 256
SIZES = (1, 1, 2, 2, 4, 4, 8, 8, 16, 32)
OURS, THEIRS = "closeknit", "default-scheduler"


class Pods:
    """What a watch has shown."""

    def __init__(self, plane: ControlPlane) -> None:
        self.api, self.first, self.last = connect(plane.kubeconfig), 0.0, 0.0
        self.nodes: dict[str, str] = {}
        self._listed = Event()
        Thread(target=self._follow, daemon=True).start()
        self._listed.wait()

    def _follow(self) -> None:
        for news in watch(self.api, PODS, "default"):
            self._listed.set()
            if isinstance(news, Changed):
                self.first = self.first or time.monotonic()
                name, node = news.object["metadata"]["name"], news.object["spec"].get("nodeName")
                if node and name not in self.nodes:
                    self.nodes[name], self.last = node, time.monotonic()

    def close(self) -> None:
        self.api.close()


def nodes_of(count: int, dra: bool) -> list[Object]:
    each = (objects.node(f"n{n:05}", f"l{n // PER_LEAF}", f"s{n // PER_SPINE}", dra) for n in range(count))
    return [objects.device_class(), *(one for node in each for one in node)]


@contextmanager
def cluster(nodes: int, dra: bool, scheduler: str, port: int) -> Iterator[tuple[ControlPlane, int]]:
    """With the scheduler's process id, once it has bound a first pod."""
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        objects.submit(plane.api, nodes_of(nodes, dra))
        if scheduler == OURS:
            (chart := Chart(plane.kubeconfig)).install()
            command = binder_command(chart.render(), plane.kubeconfig_of(NAMESPACE, "closeknit-binder"), port)
            plane.processes["binder"] = spawn([*command, "--lease=1h"], plane.folder / "binder.log")
        else:
            plane.start_scheduler()
        [pod] = objects.submit(plane.api, objects.gang("first", 1, 0, scheduler=scheduler))
        until(lambda: plane.api.call("GET", PODS.path_of(pod))["spec"].get("nodeName"), "the scheduler")
        delete(plane.api, PODS, pod)
        time.sleep(3)
        name = "binder" if scheduler == OURS else "kube-scheduler"
        try:
            yield plane, plane.processes[name].pid
        except TimeoutError:
            print((plane.folder / f"{name}.log").read_text()[-4000:], file=sys.stderr)
            raise


def gangs(pods: int, dra: bool, scheduler: str, seed: int) -> list[Object]:
    dice, made, left = random.Random(seed), list[Object](), pods
    while left:
        size = min(left, dice.choice(SIZES))
        made += objects.gang(f"g{left}", size, dra=dra, scheduler=scheduler)
        left -= size
    return made


def hops(nodes: dict[str, str]) -> int:
    used = defaultdict(list)
    for pod, node in nodes.items():
        used[pod.partition("-")[0]].append(int(node[1:]))
    levels = (1, PER_LEAF, PER_SPINE)
    return sum(2 * (len({node // size for node in own}) - 1) for own in used.values() for size in levels)


def megabytes(pid: int, field: str) -> float:
    """With the search's process."""
    texts = (Path(f"/proc/{one}/status").read_text() for one in (pid, *children(pid)))
    return sum(int(found) for text in texts for found in re.findall(rf"{field}:\s+(\d+)", text)) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    stats = (
        Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in (pid, *children(pid))
    )
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def race(options: argparse.Namespace, dra: bool, scheduler: str) -> float:
    """Prints a row, and gives the pods per second."""
    with cluster(options.nodes, dra, scheduler, free_port()) as (plane, pid), closing(Pods(plane)) as seen:
        things = gangs(options.pods, dra, scheduler, options.seed)
        objects.submit(plane.api, [one for one in things if one["kind"] != "Pod"])
        pods = [one for one in things if one["kind"] == "Pod"]
        if options.backlog:
            os.kill(pid, signal.SIGSTOP)
            objects.submit(plane.api, pods)
            until(lambda: seen.first)
            seen.first, pods = time.monotonic(), []
        servers = [
            plane.processes[name].pid for name in ("kube-apiserver", "etcd", "kube-controller-manager")
        ]
        own, served = -cpu_seconds(pid), -sum(map(cpu_seconds, servers))
        deadline = time.monotonic() + options.cut_off
        os.kill(pid, signal.SIGCONT)
        objects.submit(plane.api, pods)
        created = time.monotonic()
        until(lambda: len(seen.nodes) == options.pods or time.monotonic() > deadline, seconds=1e9)
        bound, seconds = dict(seen.nodes), seen.last - seen.first
        own, served = own + cpu_seconds(pid), served + sum(map(cpu_seconds, servers))
        if not bound:
            sys.exit("error: nothing was bound before the cut-off")
        cells = (
            "8-GPU claims" if dra else "`nvidia.com/gpu: 8`",
            "closeknit" if scheduler == OURS else "kube-scheduler",
            *(f"{len(bound):,}", f"{len(bound) / seconds:.1f}", f"{hops(bound):,}"),
            f"{max(0, seen.last - created):.1f}",
            *(f"{1000 * cpu / len(bound):.1f}" for cpu in (own, served)),
            f"{megabytes(pid, 'VmHWM'):.0f}",
        )
        print("|", " | ".join(cells), "|", flush=True)
        return len(bound) / seconds


def soak(options: argparse.Namespace) -> None:
    """On the full cluster, one gang after another comes, is bound and goes."""
    port = free_port()

    def rounds() -> int:
        text = httpx.get(f"http://127.0.0.1:{port}/metrics", timeout=60, trust_env=False).text
        return int(sum(map(float, re.findall(r"(?m)^closeknit_rounds_total\S* (\S+)", text))))

    with cluster(options.nodes, True, OURS, port) as (plane, pid), closing(Pods(plane)) as seen:
        objects.submit(plane.api, gangs(options.pods, True, OURS, options.seed))
        until(lambda: len(seen.nodes) == options.pods, seconds=600)
        print("| rounds | MB, with the search's process |\n|---|---|")
        start, shown, dice = rounds(), 0, random.Random(options.seed)
        while shown <= options.soak:
            name, size = f"s{len(seen.nodes)}", dice.choice(SIZES[:6])
            wanted = len(seen.nodes) + size
            made = objects.submit(plane.api, objects.gang(name, size, dra=True))
            until(lambda: len(seen.nodes) == wanted)  # noqa: B023
            for one in reversed(made):
                delete(plane.api, objects.resource_of(one), one)
            if (done := rounds() - start) >= shown:
                print(f"| {done:,} | {megabytes(pid, 'VmRSS'):.0f} |", flush=True)
                shown += max(1, options.soak // 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1250)
    parser.add_argument("--pods", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cut-off", type=float, default=900, help="seconds for one scheduler")
    parser.add_argument("--gpus", nargs="+", choices=["plugin", "dra"], default=["plugin", "dra"])
    parser.add_argument("--backlog", action="store_true")
    parser.add_argument("--alone", action="store_true", help="leave out kube-scheduler")
    parser.add_argument("--soak", type=int, metavar="ROUNDS")
    options = parser.parse_args()
    if missing := programs.provision():
        sys.exit(f"error: no {', '.join(missing)}: {programs.INSTALL}")
    if options.soak:
        soak(options)
        return
    print("| GPUs | scheduler | pods bound | pods/s | hops | s after the last pod", end=" ")
    print("| CPU ms/pod | control plane's | peak MB |\n" + "|---" * 9 + "|")
    ratios = []
    for kind in options.gpus:
        ours = race(options, kind == "dra", OURS)
        ratios += (
            [] if options.alone else [f"{kind}: {ours / race(options, kind == 'dra', THEIRS):.1f} times"]
        )
    print("", *ratios, sep="\n")


if __name__ == "__main__":
    main()
