"""A dump and manifests work wherever a round does, and within the same limits."""

import gzip
import json

import pytest
import yaml

TEMPLATE = {"spec": {"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": 8}}}]}}


def node(number):
    status = {"allocatable": {"nvidia.com/gpu": "8", "pods": "110"}}
    metadata = {"name": f"n{number}", "labels": {"example.com/row": f"r{number // 2}"}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


def manifest(version, kind, spec, name="train"):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def job(pods, name="train"):
    return manifest("batch/v1", "Job", {"parallelism": pods, "template": TEMPLATE}, name)


DUMP = {"apiVersion": "v1", "kind": "List", "items": [node(number) for number in range(4)]}


def test_a_dump_and_a_manifest_are_solved_and_the_plan_is_verified(service):
    files = [("round", ("dump.json.gz", gzip.compress(json.dumps(DUMP).encode())))]
    files += [("round", ("job.yaml", yaml.safe_dump(job(3))))]
    plan = service.client.post("/v1/solve?timeLimit=1m", files=files)
    assert plan.json()["score"]["gpus"] == 24
    assert service.client.post("/v1/verify", files=[*files, ("plan", plan.text)]).json()["ok"]
    assert service.client.post("/v1/verify", json={"round": [DUMP, job(3)], "plan": plan.json()}).json()["ok"]


def test_the_query_names_the_labels_that_are_levels(service):
    round = service.client.post("/v1/convert?levels=example.com/row", json=DUMP).json()
    assert [one["topology"]["example.com/row"] for one in round["nodes"]] == ["r0", "r0", "r1", "r1"]


@pytest.mark.parametrize(
    "manifests",
    [
        [job(10**9)],
        [job(100, "small"), job(199_950)],
        [
            manifest(
                "jobset.x-k8s.io/v1alpha2",
                "JobSet",
                {"replicatedJobs": [{"name": "w", "replicas": 10**6, "template": job(10**6)}]},
            )
        ],
    ],
    ids=["one", "together", "multiplied"],
)
def test_what_manifests_expand_to_has_a_limit(service, manifests):
    files = [("round", ("dump", json.dumps(DUMP))), ("round", ("jobs", yaml.safe_dump_all(manifests)))]
    problem = service.client.post("/v1/solve", files=files).json()
    assert (problem["status"], problem["file"], problem["path"]) == (422, "jobs", "spec")
    assert "200,000 pods" in problem["detail"]
