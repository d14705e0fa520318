import base64
import gzip
import json
from pathlib import Path

import pytest

from closeknit.binder.journal.records import Memory
from closeknit.binder.journal.store import KEY, NAME, FencedJournal, read_contents
from closeknit.kube.client.resources import CONFIG_MAPS
from closeknit.kube.client.writing import delete
from closeknit.kube.election import LeaseLostError
from closeknit.models import InputError


def test_the_first_version_opens():
    contents = read_contents(json.loads((Path(__file__).parents[3] / "fixtures/v1/journal.json").read_text()))
    pair, small = contents.intents
    assert (pair.pods[0].node, pair.victims) == ("a0", {"uid-1": "default/pair"})
    assert small.moved.name == "default/small"
    assert contents.attempts[0].uids == ("uid-3", "uid-4")
    assert contents.evictions == ((1800000000, 1),)
    assert len(contents.reservations[0].nodes) == 4


def test_the_holds_and_faults_of_the_first_version_open():
    stored = json.loads((Path(__file__).parents[3] / "fixtures/v1/memory.json").read_text())
    assert {"version": 1} | Memory.parse(stored).model_dump(mode="json", exclude_defaults=True) == stored


@pytest.mark.parametrize(
    "stored",
    [b"text", gzip.compress(b"{}")[:-4], gzip.compress(b'{"version": 2}')],
    ids=["text", "cut off", "newer"],
)
def test_a_journal_that_cannot_be_read_is_named(stored):
    with pytest.raises(InputError, match=f"ConfigMap {NAME}.*cannot be read"):
        read_contents({"binaryData": {KEY: base64.b64encode(stored).decode()}})


def test_a_new_leader_reads_what_the_last_one_saved_and_shuts_it_out(control_plane):
    api = control_plane.api
    old = FencedJournal(api, "kube-public", "old")
    old.evictions = ((1.0, 3),)
    old.save()
    new = FencedJournal(api, "kube-public", "new")
    assert new.evictions == ((1.0, 3),)
    new.save()
    old.evictions = ()
    with pytest.raises(LeaseLostError):
        old.save()

    delete(api, CONFIG_MAPS, api.call("GET", CONFIG_MAPS.path("kube-public", NAME)))
    new.evictions = ((2.0, 1),)
    new.save()
    assert FencedJournal(api, "kube-public", "next").evictions == ((2.0, 1),)
