from collections import defaultdict

import pytest
import yaml

from closeknit.adapters.kubernetes.objects.kinds import CONFIG_MAP
from closeknit.kube.client.resources import NAMESPACES
from closeknit.kube.client.writing import patch
from closeknit.kube.kinds import WATCHED
from deploy.local.chart import FOLDER, NAMESPACE, Chart, binder_pod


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


def test_the_default_install_is_the_binder_alone(chart):
    assert {one["metadata"]["labels"]["app.kubernetes.io/component"] for one in chart.render()} == {"binder"}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"binder": {"mode": "shdow"}}, "mode"),
        ({"binder": {"mdoe": "shadow"}}, "mdoe"),
        ({"mode": "gates"}, "mode"),
        ({"mode": "gate", "binder": {"mode": "shadow"}}, "Set binder.mode= to clear it"),
        ({"steer": True}, "steer"),
        ({"binder": {"allowEvictions": "false"}}, "allowEvictions"),
        ({"service": {"resources": {"limit": {}}}}, "limit"),
        ({"binder": {"extraArgs": ["--shadow"]}}, "Set mode"),
    ],
)
def test_a_mistyped_value_is_refused(chart, values, named):
    with pytest.raises(RuntimeError, match=named):
        chart.render(values)


@pytest.mark.parametrize(("mode", "shares"), [("bind", True), ("shadow", False)])
def test_a_policy_does_not_stand_in_the_way_of_going_back_to_shadow_mode(chart, mode, shares):
    pod = binder_pod(chart.render({"mode": mode, "binder": {"policy": "fifo"}}))
    assert ("--policy=fifo" in pod["containers"][0]["args"]) == shares


def test_nobody_may_report_until_named(chart):
    def reporters(**values):
        objects = chart.render({"binder": {"policy": "fifo", **values}})
        bindings = [one for one in objects if one.get("roleRef", {}).get("name", "").endswith("-lease")]
        return [(subject["kind"], subject["name"]) for one in bindings for subject in one["subjects"]]

    account, group = "system:serviceaccount:a:trainer", "system:serviceaccounts:b"
    assert reporters() == []
    assert reporters(reporters=[account, group]) == [("User", account), ("Group", group)]


def test_an_upgrade_starts_to_bind_only_when_it_says_so(chart, control_plane):
    api, name = control_plane.api, "closeknit-trial"
    release = Chart(control_plane.kubeconfig, name)

    def state():
        pod = api.call("GET", f"/apis/apps/v1/namespaces/{name}/deployments/{name}-binder")["spec"][
            "template"
        ]
        role = api.call("GET", f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}:{name}-binder")
        return "--shadow" in pod["spec"]["containers"][0]["args"], verbs([role]) == {"list", "watch"}

    release.install({"binder": {"mode": "shadow"}})
    release.upgrade({"discovery": {"enabled": True}})  # helm forgets the earlier values
    assert state() == (True, True)
    release.upgrade({"binder": {"mode": "bind"}})
    assert state() == (False, False)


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
