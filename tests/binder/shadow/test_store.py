import json
from pathlib import Path

import pytest

from closeknit.binder.shadow import store
from closeknit.binder.shadow.store import RecordConfigMap, read_record
from closeknit.kube.client.resources import CONFIG_MAPS
from closeknit.kube.client.writing import create, delete
from closeknit.models import InputError
from tests.test_stored_formats import within

SAMPLE = Path(__file__).parents[3] / "fixtures" / "v1" / "shadow.json"


def test_a_stored_record_still_opens_whole():
    assert within(json.loads(SAMPLE.read_text()), read_record(SAMPLE).model_dump(mode="json"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("nodes: []", "is no record"),
        ('{"version": 1, "nodes": []}', "no field"),
        ('{"version": 2}', "reads version 1"),
        ('{"ended": {"since": 0, "until": 1e99}}', "ended.until"),
    ],
)
def test_what_is_no_record_is_refused_by_its_name(tmp_path, text, words):
    (file := tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=f"other.json.*{words}"):
        read_record(file)


def test_a_record_that_outgrows_its_config_map_keeps_its_report(control_plane, monkeypatch):
    api, record = control_plane.api, read_record(SAMPLE)
    made = create(api, CONFIG_MAPS, {"metadata": {"namespace": "default", "name": store.NAME}})
    kept = RecordConfigMap(api, "default")
    assert kept.read() is None
    monkeypatch.setattr(store, "_MOST_BYTES", kept.write(record) - 1)
    assert kept.read() == record
    kept.write(record)
    assert (kept.read().places, kept.read().report()) == (None, record.report())
    delete(api, CONFIG_MAPS, made)
