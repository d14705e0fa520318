"""Valid requests with one value changed. They reach deeper than most of what Schemathesis makes up."""

import json
import random
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from closeknit.api.routes import ROUTES

ODD = [None, True, 0, 1, -1, 0.5, 1e-300, 1e300, 2**31, 2**62, 2**70, "", "x", "0", "4Pi", "a[1-3]", [], {}]
STORED = {kind: json.loads(Path(f"fixtures/v1/{kind}.json").read_text()) for kind in ("round", "plan")}


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(document, chance):
    """One value is dropped, or becomes an odd one, or one from elsewhere in the document."""
    document = json.loads(json.dumps(document))
    (holder, key), (other, other_key) = chance.choices(list(places(document)), k=2)
    if chance.random() < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(json.dumps(chance.choice([chance.choice(ODD), other[other_key]])))
    return document


REQUESTS = {path: route.example for path, route in ROUTES.items() if path != "/v1/explain"} | {
    "/v1/solve?effort=5": STORED["round"],
    "/v1/convert?output=yaml": STORED["round"],
    "/v1/verify": STORED,
    "/v1/solve?timeLimit=0": list(
        yaml.safe_load_all(Path("examples/kubernetes/pytorch-gang.yaml").read_text())
    ),
    f"/v1/explain?gang={STORED['plan']['placements'][0]['gang']}": STORED,
}


@pytest.mark.proof
@pytest.mark.parametrize("url", REQUESTS)
def test_a_request_with_one_value_changed_is_answered_or_refused(service, url):
    for seed in range(settings().max_examples // 6):
        body = mutated(REQUESTS[url], random.Random(f"{url} {seed}"))
        answer = service.client.post(url, json=body)
        assert answer.status_code in (200, 422), (seed, service.logged(level="error")[-1:], answer.text)
