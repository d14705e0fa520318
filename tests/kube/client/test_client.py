import pytest

from closeknit.kube.client import fetching
from closeknit.kube.client.connection import connect
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import EventRecorder
from closeknit.kube.client.fetching import get, list_all
from closeknit.kube.client.resources import CONFIG_MAPS, EVENTS, Resource
from closeknit.kube.client.watching import Changed, Listed, Refused, watch
from closeknit.kube.client.writing import create, delete, patch
from closeknit.models import InputError


@pytest.fixture
def api(control_plane):
    api = connect(control_plane.kubeconfig)
    yield api
    api.close()


@pytest.fixture
def namespace(api):
    made = create(api, Resource("Namespace", "v1", "namespaces"), {"metadata": {"generateName": "client-"}})
    return made["metadata"]["name"]


def note(api, namespace, name):
    return create(api, CONFIG_MAPS, {"metadata": {"namespace": namespace, "name": name}})


def test_a_list_has_all_its_pages(api, namespace, monkeypatch):
    monkeypatch.setattr(fetching, "_PAGE", 2)
    made = [note(api, namespace, name) for name in "abcde"]
    assert list_all(api, CONFIG_MAPS, namespace)[0] == made


def test_a_watch_lists_then_follows_until_it_is_closed(api, namespace):
    first = note(api, namespace, "first")
    event = watch(api, CONFIG_MAPS, namespace)
    listed = next(event)
    assert isinstance(listed, Listed) and listed.objects == [first]
    changed = patch(api, CONFIG_MAPS, first, {"data": {"a": "b"}})
    delete(api, CONFIG_MAPS, first)
    assert next(event) == Changed(changed)
    assert next(event).deleted
    api.close()
    assert list(event) == []


def test_a_kind_that_is_not_installed_is_told_so(api):
    event = next(watch(api, Resource("Thing", "example.com/v1", "things")))
    assert isinstance(event, Refused) and event.error.status == 404


def test_writes_never_reach_a_successor_or_a_changed_object(api, namespace):
    old = note(api, namespace, "a")
    delete(api, CONFIG_MAPS, old)
    new = note(api, namespace, "a")
    delete(api, CONFIG_MAPS, old)
    with pytest.raises(ApiError):
        patch(api, CONFIG_MAPS, old, {"data": {"a": "b"}})
    assert get(api, CONFIG_MAPS, namespace, "a") == new
    patch(api, CONFIG_MAPS, new, {"data": {"a": "b"}})
    with pytest.raises(ApiError, match="409"):
        patch(api, CONFIG_MAPS, new, {"data": {"a": "c"}}, unchanged=True)


def test_an_event_that_repeats_the_last_is_dropped(api, namespace):
    about, recorder = note(api, namespace, "a"), EventRecorder(api, "test")
    for message in ["one", "one", "two", "two"]:
        recorder.record(about, "Counted", message)
    recorder.close(60)
    assert [event["message"] for event in list_all(api, EVENTS, namespace)[0]] == ["one", "two"]


@pytest.mark.parametrize("text", [None, "", "a: [", "- 1", "kind: Config", "\x00"])
def test_a_bad_kubeconfig_is_named(tmp_path, text):
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match="config: cannot be used as a kubeconfig"):
        connect(tmp_path / "config")
