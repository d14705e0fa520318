"""The service's part of the Helm chart. A real API server takes it, and its command line really starts."""

import base64

import pytest

from benchmarks.served import served
from closeknit.api.examples import ROUND
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import Resource
from closeknit.kube.client.writing import create

NAME = "closeknit-service"
SECRETS = Resource("Secret", "v1", "secrets")


def rendered(chart, **values):
    objects = chart.render({"service": {"enabled": True, **values}})
    return {one["kind"]: one for one in objects if one["metadata"]["name"] == NAME}


def pod_of(objects):
    return objects["Deployment"]["spec"]["template"]


def test_it_installs_and_keeps_its_token_over_an_upgrade(chart, control_plane):
    tokens = []
    for replicas in (1, 0):
        chart.install({"service": {"enabled": True, "replicas": replicas}})
        tokens.append(base64.b64decode(get(control_plane.api, SECRETS, "closeknit", NAME)["data"]["token"]))
    assert tokens[0] == tokens[1] and len(tokens[0]) == 40


def test_it_has_a_memory_limit_and_takes_calls_only_from_its_namespace_and_named_clients(chart):
    client = {"namespaceSelector": {"matchLabels": {"team": "a"}}}
    objects = rendered(chart, clients=[client])
    pod, policy = pod_of(objects), objects["NetworkPolicy"]["spec"]
    (container,) = pod["spec"]["containers"]
    assert "memory" in container["resources"]["limits"]
    assert policy["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    ports = [{"port": container["ports"][0]["name"]}]
    assert policy["ingress"] == [{"ports": ports, "from": [{"podSelector": {}}, client]}]
    assert "Egress" in policy["policyTypes"] and "egress" not in policy


def test_its_pod_meets_the_restricted_standard(chart, control_plane):
    api, labels = control_plane.api, {"pod-security.kubernetes.io/enforce": "restricted"}
    create(api, Resource("Namespace", "v1", "namespaces"), {"metadata": {"name": "strict", "labels": labels}})
    account = {"name": "service", "namespace": "strict"}
    create(api, Resource("ServiceAccount", "v1", "serviceaccounts"), {"metadata": account})
    spec = pod_of(rendered(chart, tlsSecret="tls"))["spec"] | {"serviceAccountName": "service"}
    pod = api.call(
        "POST", "/api/v1/namespaces/strict/pods", {"metadata": account, "spec": spec}, {"dryRun": "All"}
    )
    assert pod["spec"]["containers"][0]["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"


def test_the_pods_command_line_serves_with_the_charts_token(chart, tmp_path):
    objects = rendered(chart, host="127.0.0.1")
    pod, token = pod_of(objects), base64.b64decode(objects["Secret"]["data"]["token"]).decode()
    assert objects["Service"]["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    (container,) = pod["spec"]["containers"]
    mount = next(one["mountPath"] for one in container["volumeMounts"] if one["name"] == "token")
    (tmp_path / "token").write_text(token)
    command, *flags = (argument.replace(mount, str(tmp_path)) for argument in container["args"])
    assert command == "serve" and f"--port={container['ports'][0]['containerPort']}" in flags
    with served(*flags, "--port=0") as service:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert service.client.get(container[probe]["httpGet"]["path"]).status_code == 200
        assert service.client.post("/v1/solve", json=ROUND).status_code == 401
        service.client.headers["Authorization"] = f"Bearer {token}"
        assert service.client.post("/v1/solve?timeLimit=1m", json=ROUND).json()["status"] == "optimal"


def test_without_a_token_it_answers_to_the_names_of_its_service(chart):
    objects = rendered(chart, host="127.0.0.1", noAuth=True, hosts=["Plan.example"])
    with served(*pod_of(objects)["spec"]["containers"][0]["args"][1:], "--port=0") as service:

        def status(host, **headers):
            return service.client.get("/metrics", headers={"Host": host, **headers}).status_code

        for rest in ("", ".closeknit", ".closeknit.svc", ".closeknit.svc.cluster.local."):
            assert status(f"{NAME}{rest}:8080") == 200
        assert status("plan.example") == status(NAME, Origin="https://plan.example") == 200
        assert status(f"{NAME}.closeknit.svc.example") == 403


def test_the_token_can_be_ones_own_or_none(chart):
    own, none = rendered(chart, tokenSecret="mine"), rendered(chart, noAuth=True)
    assert "Secret" not in own | none
    assert {"name": "token", "secret": {"secretName": "mine"}} in pod_of(own)["spec"]["volumes"]
    assert "--no-auth" in pod_of(none)["spec"]["containers"][0]["args"]
    assert not rendered(chart, enabled=False)
    with pytest.raises(RuntimeError, match="not both"):
        rendered(chart, tokenSecret="mine", noAuth=True)
