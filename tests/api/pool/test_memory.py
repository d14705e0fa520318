import pytest

from closeknit.api.pool.memory import default_limit

GIB = 2**30


@pytest.mark.parametrize(("container", "limit"), [(3 * GIB, 1.5 * GIB), (GIB, GIB), ("max", None)])
def test_by_default_a_worker_may_take_half_of_the_container(tmp_path, container, limit):
    machine = default_limit(tmp_path)
    (tmp_path / "memory.max").write_text(f"{container}\n")
    assert default_limit(tmp_path) == min(limit or machine, machine)
