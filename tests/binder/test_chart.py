from collections import defaultdict

import pytest
import yaml

from closeknit.adapters.kubernetes.kinds import CONFIG_MAP
from closeknit.binder.client.resources import NAMESPACES
from closeknit.binder.client.writing import patch
from closeknit.binder.kinds import WATCHED
from deploy.local.chart import FOLDER, NAMESPACE


def verbs(objects):
    roles = [one for one in objects if one["kind"].endswith("Role") and "binder" in one["metadata"]["name"]]
    return {verb for role in roles for rule in role["rules"] for verb in rule["verbs"]}


def test_the_chart_lets_the_binder_read_exactly_what_it_watches():
    wanted = defaultdict(set)
    for kind in set(WATCHED) - {CONFIG_MAP}:
        wanted[kind.group].add(kind.plural)
    granted = yaml.safe_load((FOLDER / "watched.yaml").read_text())
    assert {group: set(plurals) for group, plurals in granted.items()} == wanted


def test_the_modes_that_only_read_get_no_right_to_write(chart):
    assert verbs(chart.render({"binder": {"mode": "dry-run"}})) == {"list", "watch"}
    assert verbs(chart.render()) == {"list", "watch", "get", "create", "patch", "update"}


@pytest.mark.parametrize("values", [{"mode": "shdow"}, {"allowEvictions": "false"}])
def test_a_mistyped_value_is_refused(chart, values):
    with pytest.raises(RuntimeError, match=r"binder\.\w+ is"):
        chart.render({"binder": values})


def test_the_binder_is_admitted_where_only_restricted_pods_are(control_plane, rendered, installed):
    api = control_plane.api
    namespace = api.call("GET", NAMESPACES.path(None, NAMESPACE))
    [deployment] = [
        o for o in rendered if (o["kind"], o["metadata"]["name"]) == ("Deployment", "closeknit-binder")
    ]
    pod = {"metadata": {"name": "binder"}, "spec": deployment["spec"]["template"]["spec"]}
    label = "pod-security.kubernetes.io/enforce"
    patch(api, NAMESPACES, namespace, {"metadata": {"labels": {label: "restricted"}}})
    try:
        admitted = api.call("POST", f"/api/v1/namespaces/{NAMESPACE}/pods", pod, {"dryRun": "All"})
    finally:
        patch(api, NAMESPACES, namespace, {"metadata": {"labels": {label: None}}})
    assert admitted["spec"]["securityContext"]["runAsNonRoot"]
