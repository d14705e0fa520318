"""The chart's alerts and dashboard, on a real Prometheus."""

import json
import re
import subprocess
import urllib.request
from contextlib import suppress
from urllib.parse import urlencode

import pytest

from deploy.local.chart import Chart
from deploy.local.control_plane import free_port, spawn, until
from deploy.local.objects import gang

INSTALL = "apt-get install prometheus"
NAMESPACE = "ops"
HEALTHY = {
    'gpus{state="used"}': "60x1",
    'gpus{state="held"}': "8x1",
    'gpus{state="reserved"}': "8x1",
    'gpus{state="out_of_service"}': "800x1",
    "ready{}": "1x1",
    "webhook_unreached{}": "1x3 0x1",
    "errors_total{}": "0x5 1x1",
    'commits_total{outcome="bound"}': "0+9x1",
    'commits_total{outcome="rolled_back"}': "0x5 1x1",
    "partly_bound_gangs{}": "1x3 0x1",
    "broken_gangs{}": "1x12 0x1",
    'oldest_wait_seconds{reason="quota"}': "900000x1",
    'oldest_wait_seconds{reason="topology"}': "0+60x1",
    'waiting_gangs_by_reason{reason="evictions"}': "1x1",
    'eviction_budget_pods{kind="limit"}': "0x1",
}
"""Series by the minute, with passing troubles. A last `x1` lasts to the end."""
TROUBLES = {
    "CloseknitDown": dict.fromkeys([name for name in HEALTHY if name.startswith("gpus")], "8 stale"),
    "CloseknitNotReady": {"ready{}": "0x1"},
    "CloseknitSteersNothing": {"webhook_unreached{}": "1x1"},
    "CloseknitErrors": {"errors_total{}": "0+1x1"},
    "CloseknitBindingsFail": {'commits_total{outcome="rolled_back"}': "0+1x1"},
    "CloseknitGangPartlyBound": {"partly_bound_gangs{}": "1x1"},
    "CloseknitGangBroken": {"broken_gangs{}": "2x1"},
    "CloseknitLongWait": {'oldest_wait_seconds{reason="topology"}': "86000+60x1"},
    "CloseknitEvictionBudgetSpent": {'eviction_budget_pods{kind="limit"}': "100x1"},
    "CloseknitGpusIdle": {'gpus{state="reserved"}': "16x1"},
}


@pytest.fixture(scope="module")
def monitoring(chart, control_plane):
    """By kind, of a release in another namespace than the usual."""
    wanted = {"serviceMonitor": True, "rules": True, "dashboard": True, "labels": {"release": "stack"}}
    rendered = Chart(control_plane.kubeconfig, NAMESPACE).render({"monitoring": wanted})
    ends = ("-binder", "-metrics", "-dashboard")
    return {one["kind"]: one for one in rendered if one["metadata"]["name"].endswith(ends)}


@pytest.fixture
def rules(monitoring, tmp_path):
    (file := tmp_path / "rules.yaml").write_text(json.dumps(monitoring["PrometheusRule"]["spec"]))
    return file


def alerts_in(monitoring):
    return [rule for group in monitoring["PrometheusRule"]["spec"]["groups"] for rule in group["rules"]]


def test_the_service_monitor_leads_to_the_binders_port(monitoring):
    monitor, service = monitoring["ServiceMonitor"], monitoring["Service"]
    pod = monitoring["Deployment"]["spec"]["template"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    [endpoint], [port], [container] = (
        monitor["spec"]["endpoints"],
        service["spec"]["ports"],
        pod["spec"]["containers"],
    )
    [number] = [one["containerPort"] for one in container["ports"] if one["name"] == port["targetPort"]]
    assert endpoint["port"] == port["name"] and f"--port={number}" in container["args"]
    for kind in ("ServiceMonitor", "PrometheusRule", "ConfigMap"):
        assert monitoring[kind]["metadata"]["labels"]["release"] == "stack"


def test_each_trouble_fires_its_alert_alone_and_passing_ones_fire_none(program, monitoring, rules):
    def case(alert, series):
        inputs = [
            {
                "series": "closeknit_" + name.replace("{", f'{{namespace="{NAMESPACE}",'),
                "values": re.sub("x1$", "x130", values),
            }
            for name, values in (HEALTHY | series).items()
        ]
        fired = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
        ever = 'group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[3h]))'
        check = {"expr": ever, "eval_time": "125m", "exp_samples": fired}
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}

    assert TROUBLES.keys() == {rule["alert"] for rule in alerts_in(monitoring)}
    cases = [case(None, {}), *(case(*trouble) for trouble in TROUBLES.items())]
    (file := rules.with_name("cases.yaml")).write_text(
        json.dumps({"rule_files": [rules.name], "tests": cases})
    )
    done = subprocess.run(
        [program("promtool", INSTALL), "test", "rules", file], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_query_finds_the_series_of_a_real_binder(program, monitoring, rules, world, tmp_path):
    path, port = program("prometheus", INSTALL), free_port()
    world.nodes(2)
    binder = world.binder("--allow-evictions").ready()
    target = {"targets": [f"127.0.0.1:{binder.port}"], "labels": {"namespace": NAMESPACE}}
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "1s"},
        "rule_files": [str(rules)],
        "scrape_configs": [{"job_name": "binder", "static_configs": [target]}],
    }
    (file := tmp_path / "prometheus.yaml").write_text(json.dumps(config))
    flags = (
        f"--config.file={file}",
        f"--storage.tsdb.path={tmp_path / 'db'}",
        f"--web.listen-address=127.0.0.1:{port}",
    )
    prometheus = spawn([path, *flags], tmp_path / "prometheus.log")

    def ask(route, **query):
        url = f"http://127.0.0.1:{port}/api/v1/{route}?{urlencode(query)}"
        with suppress(OSError), urllib.request.urlopen(url, timeout=30) as answer:
            return json.load(answer)["data"]
        return {}

    def values(expression):
        query = expression.replace("$namespace", NAMESPACE).replace("$__rate_interval", "5m")
        found = [one["value"][1] for one in ask("query", query=query).get("result", ())]
        return [float(value) for value in found if value != "NaN"]

    try:
        until(lambda: values("closeknit_gpus"), "the first scrape")
        pods = gang("runs", 1) + gang("waits", 3)
        for pod in pods:
            pod["metadata"]["annotations"] = {"scheduling.volcano.sh/queue-name": "tenant-gold"}
        world.submit(pods)
        panels = json.loads(monitoring["ConfigMap"]["data"]["closeknit.json"])["panels"]
        queries = {panel["title"]: [one["expr"] for one in panel["targets"]] for panel in panels}
        until(lambda: [values(queries[title][0]) for title in ("Free GPUs", "Waiting gangs")] == [[8], [1]])
        assert values(queries["Evictions left this hour"][0]) == [100]
        selectors = re.findall(
            r"closeknit_\w+\{.*?\}", " ".join(one["expr"] for one in alerts_in(monitoring))
        )
        for query in (*(one for own in queries.values() for one in own), *selectors):
            until(lambda: values(query), query)  # noqa: B023
        until(
            lambda: {rule["health"] for group in ask("rules")["groups"] for rule in group["rules"]} == {"ok"}
        )
        until(lambda: not ask("alerts")["alerts"], "no alert to be pending")
    finally:
        prometheus.kill()
        prometheus.wait()
