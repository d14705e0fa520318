import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

_STEADY = {"deadline": None, "derandomize": True, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=30, **_STEADY)
settings.register_profile("proof", max_examples=2000, **_STEADY)


def pytest_configure(config):
    settings.load_profile(config.getoption("--hypothesis-profile") or "quick")
    # A run in the background starts with Ctrl-C ignored, and so would every command that it tests.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in ("COLUMNS", "LINES"):  # readline exports them, and tables would wrap
        os.environ.pop(name, None)
        os.unsetenv(name)


@pytest.fixture
def shared():
    """Real data that is not ours to commit, where it lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no ../shared folder")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test drives. Without it the test skips, or in CI fails."""

    def find(name, install):
        path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is missing: {install}")
        return path

    return find


@pytest.fixture(scope="session")
def torch_python():
    """PyTorch is large, so it has an environment of its own. Its tests are marked `torch`."""
    python = Path(os.environ.get("TORCH_PYTHON") or Path(__file__).parents[1] / ".venv-torch/bin/python")
    if not python.exists():
        pytest.fail("PyTorch is missing: run `make torch`, or set TORCH_PYTHON to a Python that has it")
    return str(python.absolute())


@pytest.fixture(scope="session")
def torch_env():
    """One thread of the CPU, and loopback."""
    limits = {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "-1", "GLOO_SOCKET_IFNAME": "lo"}
    return limits | {"PYTHONPATH": str(Path(__file__).parents[1])}


@pytest.fixture(scope="session")
def control_plane(program, tmp_path_factory):
    """One real control plane for the whole run. A test removes what it made, or has its own namespace."""
    from deploy.local import programs
    from deploy.local.control_plane import ControlPlane

    for name in ("etcd", "kube-apiserver", "kube-controller-manager"):
        program(programs.find(name) or name, programs.INSTALL)
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture(scope="session")
def chart(program, control_plane):
    """`chart.render(values)` gives its objects, and `chart.install(values)` installs them."""
    from deploy.local import programs
    from deploy.local.chart import Chart

    program(programs.find("helm") or "helm", programs.INSTALL)
    return Chart(control_plane.kubeconfig)


@pytest.fixture
def fabric(program, tmp_path):
    from tests.discovery.simulator import INSTALL, Simulator

    simulator = Simulator(tmp_path, program("ibsim", INSTALL), program("ibnetdiscover", INSTALL))
    yield simulator
    simulator.stop()
