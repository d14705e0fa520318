import pytest

from closeknit.adapters.kubernetes.objects.kinds import NAMESPACE
from closeknit.binder.observed.discretion import for_namespace
from deploy.local import objects
from tests.binder.filled_cache import FilledCache

OTHER = "a job of another namespace"


@pytest.fixture
def cache():
    context = FilledCache()
    context.put(*(objects.made("v1", "Namespace", name) for name in ("team", "team-b", "b")))
    return context.cache


@pytest.mark.parametrize(
    ("message", "told"),
    [
        ("in the 2 nodes reserved for team-b/llama.v2~2.", f"in the 2 nodes reserved for {OTHER}."),
        ("once team/own, b/x have started", f"once team/own, {OTHER} have started"),
        (
            "once b/x, team-b/y and 3 more have started",
            "once jobs of other namespaces and 3 more have started",
        ),
        ("pod b/x-0 cannot be evicted", f"{OTHER} cannot be evicted"),
        ("it shares gpu-0 with b/claim/secret", f"it shares gpu-0 with {OTHER}"),
        (
            "in one example.b/leaf; the best, s0/b/c, has room",
            "in one example.b/leaf; the best, s0/b/c, has room",
        ),
    ],
)
def test_only_the_names_of_other_namespaces_are_struck(cache, message, told):
    assert for_namespace(cache, "team", message) == told


def test_it_errs_on_the_safe_side_while_namespaces_cannot_be_listed(cache):
    cache.set_unread({NAMESPACE: "forbidden"})
    assert for_namespace(cache, "team", "team/own waits for unseen/x") == f"team/own waits for {OTHER}"
