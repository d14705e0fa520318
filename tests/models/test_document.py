import pytest

from closeknit.models import InputError, Pod, Round


def gangs(*roles):
    return {"gangs": [{"name": f"g{at}", "roles": [{"name": "w", **role}]} for at, role in enumerate(roles)]}


def test_roles_that_are_written_alike_are_one_object_within_a_round():
    document = gangs({"gpus": 1}, {"gpus": 2}, {"gpus": 1})
    first, second, third = (gang.roles for gang in Round.parse(document).gangs)
    assert first is third and first != second
    assert Round.parse(document).gangs[0].roles is not first


def test_a_role_that_only_compares_equal_to_a_valid_one_is_refused_at_its_own_place():
    with pytest.raises(InputError) as caught:
        Round.parse(gangs({"gpus": 1}, {"gpus": True}))
    assert caught.value.place == ("gangs", 1, "roles", 0, "gpus")


@pytest.mark.parametrize("fields", [{"index": 3}, {"gpus": ("a",)}])
def test_replace_makes_what_pydantic_would(fields):
    pod = Pod(role="w", index=0, node="n")
    ours, theirs = pod.replace(**fields), pod.model_copy(update=fields)
    assert ours.__getstate__() == theirs.__getstate__()
    ours.model_copy(update={"nics": ()})
    assert pod.model_dump(exclude_unset=True) == {"role": "w", "index": 0, "node": "n"}
