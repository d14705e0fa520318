from closeknit.adapters.kubernetes.objects.kinds import NODE, POD
from closeknit.kube.cache import Cache


def pod(version, uid="u", **spec):
    metadata = {"namespace": "default", "name": "p", "uid": uid, "resourceVersion": str(version)}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def test_a_binding_counts_until_it_is_echoed_whatever_old_news_comes():
    cache = Cache(None)
    cache.observe(POD, pod(5))
    cache.bound(cache.get("u"), "a0")
    cache.observe(POD, pod(5))
    cache.observe_list(POD, [pod(4)])
    assert cache.get("u")["spec"] == {"nodeName": "a0"}
    assert not cache.has_echoed("u")
    cache.observe(POD, pod(9, nodeName="a0"))
    assert cache.has_echoed("u")


def test_a_list_tells_of_deletions_and_successors_that_the_watch_missed():
    cache = Cache(None)
    cache.observe(POD, pod(5))
    cache.observe_list(POD, [pod(8, uid="next")])
    assert cache.get("u") is None
    assert cache.take_changes() == {(POD, "default/p"): (pod(8, uid="next"), False)}
    cache.observe_list(POD, [])
    assert cache.take_changes() == {(POD, "default/p"): (pod(8, uid="next"), True)}


def test_a_heartbeat_is_no_news():
    cache = Cache(None)
    for version in (1, 2):
        cache.take_changes()
        status = {"conditions": [{"type": "Ready", "lastHeartbeatTime": str(version)}]}
        metadata = {"name": "a0", "uid": "n", "resourceVersion": str(version)}
        cache.observe(NODE, {"kind": "Node", "metadata": metadata, "status": status})
    assert not cache.changed.is_set()
