import json
import subprocess
import sys
from pathlib import Path

import yaml

from deploy.local.objects import resource_of
from tests.adapters.kubernetes.builders import (
    DRA,
    claim,
    device_class,
    dra_node,
    flat,
    from_files,
    made,
    request,
    template,
)

EXAMPLE = sorted((Path(__file__).parents[4] / "examples" / "kubectl").iterdir())


def closeknit(*arguments):
    command = [sys.executable, "-m", "closeknit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


def test_the_example_starts_under_the_free_leaf_with_the_master_first():
    pods = yaml.safe_load_all(closeknit("solve", *EXAMPLE, "--time-limit", 0, "-o", "manifests"))
    assert [(pod["metadata"]["name"], pod["spec"]["nodeName"]) for pod in pods] == [
        ("finetune-master-0", "gpu04"),
        ("finetune-worker-0", "gpu05"),
        ("finetune-worker-1", "gpu06"),
    ]


def test_levels_replace_the_network_that_is_found():
    round = json.loads(closeknit("convert", *EXAMPLE, "--levels", "nvidia.com/gpu.product"))
    assert (round["levels"], round["sideLevels"]) == (
        ["nvidia.com/gpu.product"],
        ["network.topology.nvidia.com/leaf"],
    )


def test_an_api_server_changes_nothing_that_is_read_and_takes_what_is_written(control_plane, tmp_path):
    def admitted(raw):
        namespace = None if raw["kind"] in ("Node", "ResourceSlice", "DeviceClass") else "default"
        query = {"dryRun": "All", "fieldValidation": "Strict"}
        return control_plane.api.call("POST", resource_of(raw).path(namespace), raw, query)

    port = {
        "name": "c",
        "image": "i",
        "ports": [{"containerPort": 80}],
        "resources": {"limits": {"cpu": "1500m"}},
    }
    claims = [{"name": "c", "resourceClaimTemplateName": "dry"}]
    pod = template(containers=[port], hostNetwork=True, resourceClaims=claims, restartPolicy="Never")
    objects = flat(
        [
            *(dra_node("dry-a"), dra_node("dry-b"), device_class("dry")),
            made(DRA, "ResourceClaimTemplate", "dry", spec={"spec": claim("", request(of="dry"))["spec"]}),
            made("batch/v1", "Job", "dry", spec={"parallelism": 2, "template": pod}),
        ]
    )
    served = list(map(admitted, objects))
    written, stored = from_files(objects), from_files(served)
    assert (stored.machines, stored.nodes, stored.gangs[0].roles) == (
        written.machines,
        written.nodes,
        written.gangs[0].roles,
    )
    (tmp_path / "dump.json").write_text(json.dumps(served))
    placed = yaml.safe_load_all(
        closeknit("solve", tmp_path / "dump.json", "--time-limit", 0, "-o", "manifests")
    )
    assert [admitted(raw)["spec"].get("nodeName") for raw in placed] == [None, "dry-a", None, "dry-b"]
