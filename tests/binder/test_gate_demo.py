import subprocess
import sys

import pytest


@pytest.mark.proof
def test_the_demo_steers_a_job_and_uninstalls(request):
    if request.config.getoption("hypothesis_profile") != "proof":
        pytest.skip("it starts a control plane of its own: make proof")
    done = subprocess.run([sys.executable, "-m", "deploy.local.gate_demo"], capture_output=True, text=True)
    assert "gpu-b0 gpu-b1 gpu-b2 gpu-b3" in done.stdout and "gates of 9 pods" in done.stdout, done.stderr
