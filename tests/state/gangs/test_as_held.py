from closeknit.models import Gang, Pod, Role
from closeknit.state.gangs.as_held import as_held, at_minimum, real_indexes


def test_held_pods_are_numbered_afresh_and_back():
    held = tuple(Pod(role="w", index=index, node=f"n{index}") for index in (1, 3))
    cut = as_held(Gang(name="g", roles=(Role(name="w", replicas=4), Role(name="ps"))), held)
    assert [(role.name, role.replicas) for role in cut.roles] == [("w", 2)]
    assert [pod.index for pod in cut.placement] == [0, 1] and real_indexes(cut.placement, held) == held


def test_a_gang_at_its_minimum_has_no_extras_and_no_optional_role():
    roles = Role(name="w", replicas=4, min_replicas=2), Role(name="ps", min_replicas=0)
    assert [(role.name, role.replicas) for role in at_minimum(Gang(name="g", roles=roles)).roles] == [
        ("w", 2)
    ]
