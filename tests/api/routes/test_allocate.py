from pathlib import Path

import pytest
import yaml

import closeknit

JOBS = Path("examples/policies/jobs.yaml").read_bytes()


def test_the_answer_is_the_librarys(service):
    response = service.client.post("/v1/allocate?policy=min_total_duration_perf", content=JOBS)
    direct = closeknit.allocate(yaml.safe_load(JOBS) | {"policy": "min_total_duration_perf"})
    assert response.json() == direct.model_dump(mode="json") and direct.objective > 0


@pytest.mark.parametrize(
    ("query", "body", "cause"),
    [
        ("?policy=best", JOBS, "no policy"),
        ("", JOBS.replace(b"gpus: 2", b"gpus: 3"), "needs 3 GPUs of one type"),
        ("", b"[]", "must be one mapping"),
    ],
)
def test_bad_input_is_refused(service, query, body, cause):
    response = service.client.post(f"/v1/allocate{query}", content=body)
    assert response.status_code == 422 and cause in response.text
