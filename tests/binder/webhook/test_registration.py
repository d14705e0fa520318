"""The webhook behind a Service, as in the chart, and out of the API server's reach."""

from contextlib import ExitStack
from threading import Event

import pytest

from closeknit.binder.metrics import Metrics
from closeknit.binder.steering import Steering
from closeknit.binder.webhook.address import address_of
from closeknit.binder.webhook.registration import unregister, webhook
from closeknit.kube.client.connection import connect
from closeknit.kube.client.resources import PODS
from closeknit.kube.client.writing import delete
from deploy.local import objects
from deploy.local.control_plane import free_port, until


@pytest.fixture
def enter(control_plane):
    """Starts the webhook of one more binder."""
    with ExitStack() as stack:
        stack.callback(unregister, control_plane.api)

        def enter(address):
            api, metrics, over = connect(control_plane.kubeconfig), Metrics(), Event()
            entered = stack.enter_context(webhook(api, Steering("kube-system", True), address, metrics))
            stack.callback(over.set)
            return lambda: entered.lead(over), metrics

        yield enter


def is_gated(api, spec, **metadata):
    pod = {"metadata": {"name": "p", **metadata}, "spec": spec}
    return "schedulingGates" in api.call("POST", PODS.path("default"), pod, {"dryRun": "All"})["spec"]


def test_behind_a_service_the_certificate_of_every_binder_is_trusted(control_plane, enter):
    """The Service leads to the standby alone. It names a host, since there is no kube-proxy."""
    api, port = control_plane.api, free_port()
    spec = {"type": "ExternalName", "externalName": "localhost"}
    [service] = objects.submit(api, [objects.made("v1", "Service", "hook", "kube-system", spec=spec)])
    for listens in port, free_port():
        address = address_of("127.0.0.1", listens, None, "hook", "kube-system")
        address.client["service"]["port"] = port
        lead, _ = enter(address)
    lead()
    gpus, cpus = (objects.pod_spec(count, "default-scheduler") for count in (8, 0))
    until(lambda: is_gated(api, gpus))
    assert not is_gated(api, cpus)
    assert is_gated(api, cpus, labels={"training.kubeflow.org/job-name": "mpi"})
    assert is_gated(api, cpus, annotations={"scheduling.k8s.io/group-name": "group"})
    assert is_gated(api, cpus | {"initContainers": [gpus["containers"][0] | {"name": "first"}]})
    delete(api, objects.resource_of(service), service)


def test_a_webhook_that_cannot_be_called_blocks_nothing_and_says_so(control_plane, enter):
    lead, metrics = enter(address_of("127.0.0.1", free_port(), f"https://127.0.0.1:{free_port()}", None, ""))
    lead()
    until(lambda: b"closeknit_webhook_unreached 1" in metrics.answer("/metrics")[2])
    assert not is_gated(control_plane.api, objects.pod_spec(8, "default-scheduler"))
