import pytest

from closeknit.kube.client.errors import ApiError
from deploy.local import objects
from tests.binder.world import World


def pytest_generate_tests(metafunc):
    if "variant" in metafunc.fixturenames:
        metafunc.parametrize(
            "variant", range(3 if metafunc.config.getoption("hypothesis_profile") == "proof" else 1)
        )


@pytest.fixture(scope="session")
def rendered(chart, control_plane):
    priority = objects.made("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=1000)
    middle = objects.made("scheduling.k8s.io/v1", "PriorityClass", "pressing", value=500)
    late = objects.made("storage.k8s.io/v1", "StorageClass", "late", provisioner="example.com/disks")
    for one in (
        objects.device_class(),
        priority,
        middle,
        late | {"volumeBindingMode": "WaitForFirstConsumer"},
    ):
        try:
            objects.submit(control_plane.api, [one])
        except ApiError as error:
            assert error.status == 409
    return chart.render()


@pytest.fixture(scope="module")
def installed(chart):
    """For each module, since another may have installed other values."""
    chart.install()


@pytest.fixture
def world(control_plane, rendered, installed, tmp_path):
    world = World(control_plane, rendered, tmp_path)
    yield world
    world.close()
