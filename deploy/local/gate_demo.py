"""`make demo-gate`: one Job under kube-scheduler alone and under gates, and then an uninstall."""

import sys
import tempfile
from pathlib import Path

import yaml

from closeknit.kube.client.connection import Api
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import JOBS, PODS, Object
from closeknit.kube.client.writing import delete
from closeknit.kube.objects import bound_to, condition
from deploy.local import objects, programs
from deploy.local.chart import Chart, start_steering, through_hook
from deploy.local.control_plane import ControlPlane, until
from deploy.local.demo import EXAMPLES, fake_nodes


def _submit(api: Api, name: str, size: int) -> Object:
    job = yaml.safe_load((EXAMPLES / "plain-job.yaml").read_text())
    job["metadata"] = {"namespace": "default", "name": name}
    job["spec"] |= {"completions": size, "parallelism": size}
    job["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 0  # there is no kubelet
    return objects.submit(api, [job])[0]


def _pods(api: Api, job: str) -> list[Object]:
    pods = list_all(api, PODS, "default", {"labelSelector": f"batch.kubernetes.io/job-name={job}"})[0]
    return sorted(pods, key=lambda pod: int(pod["metadata"]["labels"][objects.RANK]))


def _nodes(api: Api, job: str, count: int) -> str:
    until(lambda: sum(map(bool, map(bound_to, _pods(api, job)))) == count, f"{job} to be bound")
    return " ".join(bound_to(pod) or "-" for pod in _pods(api, job))


def _say(line: str) -> None:
    print(line, flush=True)


def walk(plane: ControlPlane, chart: Chart) -> None:
    api = plane.api
    _say("\nThe nodes of examples/kubernetes/plain-job.yaml, by rank")
    job = _submit(api, "train", 4)
    _say(f"  in a namespace with no label:   {_nodes(api, 'train', 4)}")
    delete(api, JOBS, job)
    until(lambda: not _pods(api, "train"))
    objects.steer(api, "default")
    _submit(api, "steered", 4)
    _say(f"  with closeknit.io/steer=true:   {_nodes(api, 'steered', 4)}")

    _say("\nThe same with 9 pods stays gated, and takes no node")
    _submit(api, "large", 9)

    def told() -> str | None:
        said = (condition(pod, "PodScheduled") for pod in _pods(api, "large"))
        return next((one["message"] for one in said if one.get("reason") == "Unschedulable"), None)

    _say(f"  {until(told, 'the reason')}")
    _say("\nhelm uninstall")
    _say(f"  {through_hook(plane, chart.uninstall).strip()}")
    _say(f"  kube-scheduler binds what fits: {_nodes(api, 'large', 8)}")


def main() -> None:
    if missing := programs.provision():
        sys.exit(f"error: no {', '.join(missing)}: {programs.INSTALL}")
    _say("Starting etcd, the API server, its controllers and kube-scheduler")
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as plane:
        plane.start_scheduler()
        _say("Adding 12 nodes of 8 GPUs, under the leaves a, b and c of 3, 4 and 5")
        objects.submit(plane.api, fake_nodes())
        _say("helm install --set mode=gate, and running its binder with its ServiceAccount")
        walk(plane, start_steering(plane))
    _say("\nAll is stopped and removed.")


if __name__ == "__main__":
    main()
