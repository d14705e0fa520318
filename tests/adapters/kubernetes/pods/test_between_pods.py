"""Affinities, spreads, preferences and tolerations, as kube-scheduler reads them."""

from collections import Counter

import pytest

from closeknit import solve, verify
from closeknit.adapters.kubernetes import Settings
from closeknit.models import Plan
from tests.adapters.kubernetes.builders import (
    BLOCK,
    GPU,
    HOST,
    NOW,
    RACK,
    ago,
    from_files,
    gang,
    holds,
    made,
    node,
    only,
    places,
    pod,
    racks,
    snapshot_of,
    solved,
    template,
    translated,
)

REQUIRED, PREFERRED = (f"{need}DuringSchedulingIgnoredDuringExecution" for need in ("required", "preferred"))
ZONE, X = "topology.kubernetes.io/zone", {"app": "x"}
TAINT = {"key": "k", "effect": "NoSchedule"}
GOING = {"deletionTimestamp": ago(1)}


def term(key, labels=X, **more):
    return {"topologyKey": key, "labelSelector": {"matchLabels": labels}} | more


def near(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def away(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def zoned(name, zone, **fields):
    return node(name, labels={ZONE: zone} | fields.pop("labels", {}), **fields)


def x(name, on=None, gpus=1, **fields):
    return pod(name, gpus, on, fields.pop("labels", X), **fields)


def group(name, *pods):
    for one in pods:
        one["metadata"]["labels"] = one["metadata"]["labels"] | {"scheduling.x-k8s.io/pod-group": name}
    return [made("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, spec={"minMember": len(pods)}), *pods]


def allowed(*objects, **settings):
    """The nodes that the verifier lets the pod `p` have. The solver must start it just if there are any."""
    round = translated(*objects, **settings).round

    def accepts(name):
        pods = [{"role": "main", "index": 0, "node": name, "gpus": ["gpu-7"]}]
        return verify(round, Plan.parse({"placements": [{"gang": "default/p", "pods": pods}]})).ok

    found = "".join(one.name for one in round.nodes if accepts(one.name))
    assert bool(found) == bool(solve(round, 0).placements)
    return found


def greedy(*objects):
    plan = solve(translated(*objects).round, 0)
    assert not plan.warnings
    return Counter(one.node for placed in plan.placements for one in placed.pods)


def test_a_selector_finds_pods_and_not_their_gangs():
    cluster = [node("a"), node("b"), node("c"), group("db", x("cache", "a"), pod("other", 1, "b"))]
    assert allowed(cluster, pod("p", 1, affinity=near(term(HOST)))) == "a"
    assert allowed(cluster, pod("p", 1, affinity=away(term(HOST)))) == "bc"


def test_a_running_pod_repels_only_the_pods_that_it_selects():
    wary = pod("wary", 0, "a", affinity=away(term(HOST)))
    assert places(node("a"), node("b"), wary, group("g", pod("u"), x("v", gpus=8))) == {"u": "a", "v": "b"}


def test_roles_are_cut_and_joined_again_as_selectors_come_and_go():
    snapshot = snapshot_of(node("a"), node("b"), group("db", x("cache", "a"), pod("other", 1, "b")))
    asking, roles = pod("p", 1, affinity=near(term(HOST))), []
    for change in (snapshot.drop, snapshot.put, snapshot.drop):
        change(asking)
        roles.append(len(snapshot.translate(NOW, Settings()).round.gangs[0].roles))
    assert roles == [1, 2, 1]


def test_company_must_match_all_terms():
    asking = pod("p", 1, affinity=near(term(HOST), term(HOST, {"store": "yes"})))
    apart = x("cache", "a"), x("store", "a", labels={"store": "yes"})
    assert allowed(node("a"), node("b"), *apart, x("both", "b", labels=X | {"store": "yes"}), asking) == "b"


@pytest.mark.parametrize(
    ("labels", "running", "nodes"),
    [(X, "", "ab"), ({}, "", ""), (X, "b", "b"), (X, "c", "ab"), ({}, "c", "")],
)
def test_the_first_of_its_kind_needs_no_company_but_needs_the_key(labels, running, nodes):
    cluster = [zoned("a", "z1"), zoned("b", "z2"), node("c"), [x("r", on) for on in running]]
    assert allowed(cluster, x("p", labels=labels, affinity=near(term(ZONE)))) == nodes


@pytest.mark.parametrize(("running", "started"), [([], 2), ([x("r", "a", 8)], 0)])
def test_new_pods_are_no_company_for_each_other(running, started):
    pods = [x(f"p{n}", gpus=4, affinity=near(term(HOST))) for n in range(4)]
    assert len(places(node("a"), node("b"), running, pods)) == started


def test_workers_may_each_join_another_server_of_their_gang():
    servers = [x(f"s{n}", gpus=5) for n in range(2)]
    workers = [pod(f"w{n}", 3, affinity=near(term(HOST))) for n in range(2)]
    assert sorted(greedy(node("a"), node("b"), node("c"), group("g", *servers, *workers)).values()) == [2, 2]


def test_an_anti_affinity_does_not_reach_nodes_without_its_key():
    cluster = [zoned("a", "z1"), zoned("b", "z1"), node("c")]
    wary = away(term(ZONE))
    assert allowed(cluster, x("r", "a"), x("s", "c"), pod("p", 1, affinity=wary)) == "c"
    assert allowed(cluster, [pod(on, 1, on, affinity=wary) for on in "ac"], x("p")) == "c"
    assert allowed(node("a"), x("r", "a"), pod("p", 1, affinity=wary)) == "a"


def test_a_running_pods_anti_affinity_holds_where_its_key_cannot_be_a_level():
    topology = made(
        "kueue.x-k8s.io/v1beta1",
        "Topology",
        "t",
        spec={"levels": [{"nodeLabel": BLOCK}, {"nodeLabel": RACK}]},
    )
    nodes = [node(name, labels={BLOCK: block, RACK: rack}) for name, block, rack in ("a1r", "b2r", "c2s")]
    assert allowed(topology, nodes, pod("wary", 1, "a", affinity=away(term(RACK))), x("p")) == "c"
    assert "several domains" in holds(topology, nodes, pod("p", affinity=away(term(RACK))))["default/p"]


def test_a_namespace_selector_never_takes_unknown_labels_for_a_match():
    team = term(HOST, namespaceSelector={"matchLabels": {"team": "t"}})
    cluster = [node("a"), node("b"), [x("r", on, metadata={"namespace": on}) for on in "ab"]]
    spaces = [made("v1", "Namespace", "a", {"team": "t"}), made("v1", "Namespace", "b")]
    assert allowed(cluster, spaces, pod("p", 1, affinity=near(team))) == "a"
    assert allowed(cluster, spaces, pod("p", 1, affinity=away(team))) == "b"
    assert "Namespaces" in holds(cluster, pod("p", 1, affinity=near(team)), live=False)["default/p"]
    assert allowed(cluster, pod("p", 1, affinity=away(team)), live=False) == ""
    not_a = {
        "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["a"]}]
    }
    assert (
        allowed(cluster, pod("p", 1, affinity=near(term(HOST, namespaceSelector=not_a))), live=False) == "b"
    )


A, B, POOL = zoned("a", "z1", labels={"pool": "p"}), zoned("b", "z2"), {"nodeSelector": {"pool": "p"}}
TAINTED, CORDONED = zoned("b", "z2", taints=[TAINT]), zoned("b", "z2", unschedulable=True)
SPREADS = {
    "the emptier zone": ([A, B, x("r", "a")], {}, {}, "b"),
    "a terminating pod": ([A, B, x("r", "a", metadata=GOING)], {}, {}, "ab"),
    "another namespace": ([A, B, x("r", "a", metadata={"namespace": "other"})], {}, {}, "ab"),
    "only a gang's matching pods": ([A, B, group("g", x("r", "a"), pod("s", 1, "b"))], {}, {}, "b"),
    "enough domains": ([A, B, x("r", "a"), x("s", "b")], {"minDomains": 2}, {}, "ab"),
    "too few domains": ([A, B, x("r", "a"), x("s", "b")], {"minDomains": 3}, {}, ""),
    "a tainted zone": ([A, TAINTED, x("r", "a")], {}, {}, ""),
    "taints honoured": ([A, TAINTED, x("r", "a")], {"nodeTaintsPolicy": "Honor"}, {}, "a"),
    "a cordoned zone": ([A, CORDONED, x("r", "a")], {}, {}, ""),
    "cordons honoured": ([A, CORDONED, x("r", "a")], {"nodeTaintsPolicy": "Honor"}, {}, "a"),
    "an unselected zone": ([A, B, x("r", "a")], {}, POOL, "a"),
    "selectors ignored": ([A, B, x("r", "a")], {"nodeAffinityPolicy": "Ignore"}, POOL, ""),
    "a pod on an unselected node": (
        [A, zoned("b", "z2", labels={"pool": "p"}), zoned("c", "z1"), x("r", "c")],
        {},
        POOL,
        "ab",
    ),
    "a node without the key": ([A, node("b"), x("r", "a")], {}, {}, "a"),
    "it does not match itself": ([A, B, x("r", "a")], {}, {"labels": {}}, "ab"),
    "and is still kept from a skew": ([A, B, x("r", "a"), x("s", "a")], {}, {"labels": {}}, "b"),
    "another revision": ([A, B, x("r", "a")], {"matchLabelKeys": ["v"]}, {"labels": X | {"v": "2"}}, "ab"),
    "an empty selector": ([A, B, node("c"), x("r", "a")], {"labelSelector": {}}, {}, "ab"),
    "no selector": ([A, B, node("c"), x("r", "a")], {"labelSelector": None}, {}, "ab"),
}


@pytest.mark.parametrize(("cluster", "stated", "fields", "nodes"), SPREADS.values(), ids=SPREADS)
def test_a_spread(cluster, stated, fields, nodes):
    assert allowed(cluster, x("p", topologySpreadConstraints=[term(ZONE) | stated], **fields)) == nodes


def test_replicas_stop_at_the_skew_while_there_are_too_few_domains():
    pods = [x(f"p{n}", topologySpreadConstraints=[term(ZONE, minDomains=3)]) for n in range(4)]
    plan = solved(translated(A, B, pods).round)
    assert len(plan.placements) == 2 and all("minDomains" in one.message for one in plan.unplaced)


SOFT_SPREAD = {"topologySpreadConstraints": [term(ZONE, whenUnsatisfiable="ScheduleAnyway")]}
SOFT_AWAY = {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term(ZONE)}]}}}


@pytest.mark.parametrize("fields", [SOFT_SPREAD, SOFT_AWAY])
def test_replicas_that_prefer_to_part_are_evened_out(fields):
    pods = [x(f"p{n}", **fields) for n in range(8)]
    assert greedy(A, B, pods) == Counter(places(A, B, pods).values()) == {"a": 4, "b": 4}
    assert greedy(A, TAINTED, pods) == {"a": 8}


def test_a_gang_heeds_a_soft_spread_and_prefers_nodes_with_its_key():
    assert greedy(A, B, node("c"), gang("g", 8, gpus=1, labels=X, **SOFT_SPREAD)) == {"a": 4, "b": 4}


def test_weights_order_the_preferred_nodes():
    def zone(name, weight):
        return {
            "weight": weight,
            "preference": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [name]}]},
        }

    affinity = {"nodeAffinity": {PREFERRED: [zone("z2", 20), zone("z3", 80)]}}
    for count, nodes in enumerate(["c", "bc", "abc"], 1):
        objects = A, B, zoned("c", "z3"), [pod(f"p{n}", affinity=affinity) for n in range(count)]
        assert "".join(sorted(greedy(*objects))) == "".join(sorted(places(*objects).values())) == nodes


def test_a_budget_counts_only_the_pods_that_it_selects():
    may_go = {
        "annotations": {"closeknit.io/preemptible": "true"},
        "metadata": {"creationTimestamp": ago(9999)},
    }
    old = group("old", x("head", "a", **may_go), *(pod(f"w{n}", 2, "a", **may_go) for n in range(3)))
    for pods, starts in ((1, True), (0, False)):
        spec, status = {"selector": {"matchLabels": X}}, {"disruptionsAllowed": pods}
        budget = made("policy/v1", "PodDisruptionBudget", "b", spec=spec, status=status)
        assert bool(places(node("a"), old, budget, pod("new", priority=10))) == starts


@pytest.mark.parametrize(("operator", "nodes"), [("Gt", "c"), ("Lt", "a")])
def test_a_toleration_compares_whole_numbers(operator, nodes):
    values = zip("abcde", ["-5", "900", "950", "0950", "high"], strict=True)
    cluster = [node(name, taints=[TAINT | {"value": value}]) for name, value in values]
    assert (
        allowed(cluster, pod("p", 1, tolerations=[{"key": "k", "operator": operator, "value": "900"}]))
        == nodes
    )


def test_a_manifest_gets_the_toleration_that_admission_would_add():
    tainted = node("a", taints=[{"key": GPU, "value": "present", "effect": "NoSchedule"}])
    job = made("batch/v1", "Job", "train", spec={"template": template(1)})
    assert solved(from_files(tainted, job)).placements
    (waiting,) = solved(from_files(tainted, job, pod("admitted", 1, "a"))).unplaced
    assert f"{GPU}=present:NoSchedule" in waiting.message


EXCLUSIVE, JOBSET = {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK}, "jobset.sigs.k8s.io/"


def job_set(jobs, size):
    spec = {"parallelism": size, "completions": size, "template": template(4)}
    stated = {"replicatedJobs": [{"name": "w", "replicas": jobs, "template": {"spec": spec}}]}
    return made("jobset.x-k8s.io/v1alpha2", "JobSet", "js", None, EXCLUSIVE, spec=stated)


def job_pod(job, index, on=None):
    """As JobSet's webhook leaves it."""
    labels = {"jobset-name": "js", "replicatedjob-name": "w", "job-index": str(job), "job-key": f"k{job}"}
    labels = {JOBSET + key: value for key, value in labels.items()}
    labels["batch.kubernetes.io/job-completion-index"] = str(index)

    def of_jobs(*tests):
        tests = [{"key": JOBSET + "job-key"} | test for test in tests]
        return {"topologyKey": RACK, "namespaceSelector": {}, "labelSelector": {"matchExpressions": tests}}

    own, other = ({"operator": operator, "values": [f"k{job}"]} for operator in ("In", "NotIn"))
    leader = {"affinity": near(of_jobs(own)) | away(of_jobs({"operator": "Exists"}, other))}
    fields = {"nodeSelector": {RACK: f"r{job}"}} if index else leader
    return pod(f"js-w-{job}-{index}", 4, on, labels, EXCLUSIVE, **fields)


def racks_by_job(round, size):
    (placed,) = solve(round, 0).placements
    return {(one.index // size, one.node.partition("n")[0]) for one in placed.pods}


@pytest.mark.parametrize(("jobs", "size"), [(70, 1), (70, 2)])
def test_each_job_gets_a_domain_to_itself_however_many_there_are(jobs, size):
    round = from_files(racks(*[2] * jobs), job_set(jobs, size))
    found = racks_by_job(round, size)
    assert len(only(round).roles) == 1 and len(found) == len({rack for _, rack in found}) == jobs
    assert not solve(from_files(racks(*[2] * (jobs - 1)), job_set(jobs, size)), 0).placements


def test_the_followers_of_many_jobs_join_their_leaders():
    pods = [[job_pod(job, 0, f"r{job}n0"), job_pod(job, 1)] for job in range(70)]
    round = translated(racks(*[2] * 70), job_set(70, 2), pods).round
    assert racks_by_job(round, 2) == {(job, f"r{job}") for job in range(70)}


def test_the_subgroups_of_a_leader_worker_set_each_get_a_domain():
    stated = {"size": 140, "workerTemplate": template(4), "subGroupPolicy": {"subGroupSize": 2}}
    notes = {"leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology": RACK}
    raw = made(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        "l",
        None,
        notes,
        spec={"leaderWorkerTemplate": stated},
    )
    (placed,) = solve(from_files(racks(*[2] * 70), raw), 0).placements
    assert list(Counter(one.node.partition("n")[0] for one in placed.pods).values()) == [2] * 70


def test_a_nominated_pod_repels_but_is_no_company_yet():
    def nominee(**fields):
        return x("n", status={"nominatedNodeName": "a"}, schedulerName="default-scheduler", **fields)

    cluster, ours = (
        [zoned("a", "z1"), zoned("b", "z1"), zoned("c", "z2")],
        {"schedulers": frozenset(["ours"])},
    )
    asking = pod("p", 1, affinity=near(term(ZONE)), schedulerName="ours")
    assert allowed(cluster, nominee(), asking, **ours) == ""
    assert allowed(cluster, nominee(affinity=away(term(ZONE))), x("p", schedulerName="ours"), **ours) == "c"


def test_a_leader_goes_where_its_followers_will_fit():
    """Each Job takes two whole nodes. The first rack is too small, and the second too busy."""
    leaders, busy = [job_pod(job, 0) for job in range(2)], pod("busy", 8, "r1n0")
    cluster = racks(1, 2, 3, 3)
    assert {on[:2] for on in places(cluster, busy, job_set(2, 4), leaders).values()} == {"r2", "r3"}
    assert {on[:2] for on in greedy(cluster, busy, job_set(2, 4), leaders)} == {"r2", "r3"}
    assert {on[:2] for on in greedy(racks(1, 2, 3), busy, job_set(2, 4), leaders)} == {"r1", "r2"}
    assert "the 6 that will follow" in holds(cluster, job_set(2, 7), leaders)["default/js"]


def test_so_does_the_leader_of_a_leader_worker_set():
    prefix = "leaderworkerset.sigs.k8s.io/"
    notes, spec = {prefix + "exclusive-topology": RACK}, {"size": 3, "workerTemplate": template(8)}
    raw = made(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        "l",
        None,
        notes,
        spec={"leaderWorkerTemplate": spec},
    )
    leader = pod("l-0", 1, None, {prefix + "name": "l", prefix + "worker-index": "0"}, notes)
    assert places(racks(1, 2, 3), raw, leader)["l-0"].startswith("r2")
