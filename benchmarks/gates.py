"""One gang under gates, beside kube-scheduler alone: python -m benchmarks.gates

An Indexed Job is created on a local control plane, and the clock goes from that call to its last pod's
binding. So it includes the Job controller, and under gates the webhook, the solve and the pins.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.binder import Pods, cpu_seconds, hops, nodes_of
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import CLAIMS, JOBS, PODS
from closeknit.kube.client.writing import delete
from deploy.local import objects, programs
from deploy.local.chart import start_steering
from deploy.local.control_plane import ControlPlane, until


def run(plane: ControlPlane, name: str, size: int, dra: bool) -> tuple[float, float, int]:
    """Seconds, the CPU seconds of all processes, and hops."""

    def cpu() -> float:
        return sum(cpu_seconds(process.pid) for process in plane.processes.values())

    with closing(Pods(plane)) as seen:
        used, began = cpu(), time.monotonic()
        [job] = objects.submit(plane.api, [objects.plain_job(name, size, template="gpus" if dra else None)])
        until(lambda: len(seen.nodes) == size, "the last binding", 1800)
        measured = seen.last - began, cpu() - used, hops(seen.nodes)
    delete(plane.api, JOBS, job)
    until(lambda: not any(list_all(plane.api, kind, "default")[0] for kind in (PODS, CLAIMS)), seconds=600)
    time.sleep(3)
    return measured


def compare(options: argparse.Namespace, dra: bool) -> None:
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        objects.submit(plane.api, [objects.claim_template("gpus", 8), *nodes_of(options.nodes, dra)])
        plane.start_scheduler()
        for way in ("alone", "gates"):
            if way == "gates":
                start_steering(plane)
                objects.steer(plane.api, "default")
            run(plane, f"warm{way}", 2, dra)
            runs = [run(plane, f"{way}{number}", options.pods, dra) for number in range(options.runs)]
            seconds, used, hopped = zip(*runs, strict=True)
            cells = (
                "8-GPU claims" if dra else "`nvidia.com/gpu: 8`",
                "gates" if way == "gates" else "kube-scheduler alone",
                f"{statistics.median(seconds):.1f} ({min(seconds):.1f} to {max(seconds):.1f})",
                *(f"{statistics.median(used):.1f}", f"{statistics.median(hopped):,.0f}"),
            )
            print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1250)
    parser.add_argument("--pods", type=int, default=256)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--gpus", nargs="+", choices=["plugin", "dra"], default=["plugin", "dra"])
    options = parser.parse_args()
    if not 0 < options.pods <= options.nodes or options.runs < 1:
        parser.error("it needs a run, a pod, and a node for each pod")
    if missing := programs.provision():
        sys.exit(f"error: no {', '.join(missing)}: {programs.INSTALL}")
    print("| GPUs | placed by | s to the last bind | CPU s in all | hops |\n|---|---|--:|--:|--:|")
    for kind in options.gpus:
        compare(options, kind == "dra")


if __name__ == "__main__":
    main()
