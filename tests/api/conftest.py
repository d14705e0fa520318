import pytest

from benchmarks.served import served


@pytest.fixture(scope="session")
def service():
    """Shared by the tests that do it no harm."""
    with served("--workers", "1", "--max-body", "4Mi") as running:
        yield running
        assert not running.logged(level="error")
