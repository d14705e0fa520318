import sys
from http.client import HTTPConnection

import pytest

from closeknit.kube.health import Health, serving
from deploy.local.control_plane import free_port

POD_IP = "127.0.0.2"


def status(address, port, path, host="localhost:9000"):
    connection = HTTPConnection(address, port, timeout=60)
    connection.request("GET", path, headers={"Host": host})
    with connection.getresponse() as answer:
        return answer.status


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has all of 127/8")
def test_pages_are_for_port_forward_and_not_for_the_pods_address():
    port = free_port()
    with serving(Health(), POD_IP, port, {"/": (200, "text/plain", b"names")}.get):
        assert [status(POD_IP, port, path) for path in ("/", "/metrics")] == [404, 200]
        assert [status("127.0.0.1", port, path) for path in ("/", "/metrics")] == [200, 200]
        assert status("127.0.0.1", port, "/", host="localhost.example.com") == 404
