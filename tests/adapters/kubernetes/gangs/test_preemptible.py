import pytest

from tests.adapters.kubernetes.builders import gang, made, node, only, pod, translated

MARK = "closeknit.io/preemptible"
YES = {MARK: "true"}


def priority_class(marks, **fields):
    return made("scheduling.k8s.io/v1", "PriorityClass", "spot", annotations=marks, value=0, **fields)


def queue(name, marks=None, **spec):
    return made("scheduling.volcano.sh/v1beta1", "Queue", name, annotations=marks, spec=spec)


def in_queue(name):
    group = made("scheduling.volcano.sh/v1beta1", "PodGroup", "g", spec={"minMember": 1, "queue": name})
    return [group, pod("p", annotations={"scheduling.k8s.io/group-name": "g"})]


OF_CLASS = {"priorityClassName": "spot", "priority": 0}
KUEUE = {"kueue.x-k8s.io/queue-name": "q"}


@pytest.mark.parametrize(
    ("objects", "preemptible"),
    [
        pytest.param([priority_class(YES), gang("g", 2, **OF_CLASS)], True, id="class"),
        pytest.param([priority_class({}), gang("g", 2, **OF_CLASS)], False, id="class without the mark"),
        pytest.param([priority_class(YES), gang("g", 2)], False, id="another class"),
        pytest.param([priority_class(YES, globalDefault=True), gang("g", 2)], True, id="default class"),
        pytest.param(
            [priority_class(YES), pod("p", annotations={MARK: "false"}, **OF_CLASS)], False, id="no"
        ),
        pytest.param([priority_class(YES), pod("p", labels=KUEUE, **OF_CLASS)], False, id="Kueue decides"),
        pytest.param([queue("q", YES), in_queue("q")], True, id="queue"),
        pytest.param([queue("top", YES), queue("q", parent="top"), in_queue("q")], True, id="queue above"),
        pytest.param([queue("other", YES), queue("q"), in_queue("q")], False, id="another queue"),
    ],
)
def test_an_administrator_makes_gangs_preemptible(objects, preemptible):
    assert only(translated(node("n"), objects).round).preemptible is preemptible


def test_a_mark_that_is_no_truth_value_is_told_of():
    found = translated(node("n"), priority_class({MARK: "yes"}), gang("g", 2, **OF_CLASS))
    assert not only(found.round).preemptible and "must be true or false" in found.warnings[0]
