"""`make demo-cluster`: the binder as a scheduler, on a control plane that lives as long as this runs."""

import sys
import tempfile
from pathlib import Path

import yaml

from closeknit.kube.client.connection import Api
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import NODES, PODS, Object
from closeknit.kube.objects import condition, node_of
from deploy.local import objects, programs
from deploy.local.chart import NAMESPACE, Chart, binder_command
from deploy.local.control_plane import ControlPlane, free_port, spawn, until

EXAMPLES = Path(__file__).parents[2] / "examples" / "kubernetes"


def fake_nodes() -> list[Object]:
    leaves = {"leaf-a": 3, "leaf-b": 4, "leaf-c": 5}
    names = [(f"gpu-{leaf[-1]}{index}", leaf) for leaf, size in leaves.items() for index in range(size)]
    return [one for name, leaf in names for one in objects.node(name, leaf)]


def walk(api: Api) -> str:
    """Submit the examples, and tell what became of them."""
    for file in ("pytorch-gang.yaml", "waiting-gang.yaml"):
        jobs = yaml.safe_load_all((EXAMPLES / file).read_text())
        objects.submit(api, [job | {"metadata": job["metadata"] | {"namespace": "default"}} for job in jobs])

    def settled() -> list[Object] | None:
        pods = list_all(api, PODS, "default")[0]
        told = [pod for pod in pods if condition(pod, "PodScheduled").get("reason") == "Unschedulable"]
        return pods if (sum(map(bool, map(node_of, pods))), len(told)) == (4, 6) else None

    pods = until(settled, "the binder")
    leaves = {
        node["metadata"]["name"]: node["metadata"]["labels"][objects.LEAF] for node in list_all(api, NODES)[0]
    }
    rows = [("POD", "NODE", "LEAF")]
    rows += [(pod["metadata"]["name"], node_of(pod) or "-", leaves.get(node_of(pod), "-")) for pod in pods]
    table = "\n".join(f"{pod:24}{node:10}{leaf}" for pod, node, leaf in rows)
    return f"{table}\n\n{condition(pods[-1], 'PodScheduled')['message']}"


def main() -> None:
    if missing := programs.provision():
        sys.exit(f"error: no {', '.join(missing)}: {programs.INSTALL}")
    print("Starting etcd, the API server and its controllers", flush=True)
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        print("Adding 12 nodes of 8 GPUs, under leaves of 3, 4 and 5", flush=True)
        objects.submit(plane.api, fake_nodes())
        print("Installing the chart, and running its binder with its ServiceAccount", flush=True)
        (chart := Chart(plane.kubeconfig)).install()
        command = binder_command(
            chart.render(), plane.kubeconfig_of(NAMESPACE, "closeknit-binder"), free_port()
        )
        plane.processes["binder"] = spawn(command, plane.folder / "binder.log")
        print("Submitting the gangs in examples/kubernetes\n", flush=True)
        print(walk(plane.api))
    print("\nAll is stopped and removed.")


if __name__ == "__main__":
    main()
