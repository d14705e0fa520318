"""The cores that a search may use."""

import pytest

from closeknit.solver.search.cores import cores


@pytest.mark.parametrize(("quota", "most"), [("50000 100000", 1), ("max 100000", None)])
def test_a_container_quota_limits_the_cores(tmp_path, quota, most):
    unlimited = cores(tmp_path)
    (tmp_path / "cpu.max").write_text(quota)
    assert cores(tmp_path) == (most or unlimited)
