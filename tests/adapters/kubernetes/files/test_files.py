import json

import pytest
import yaml

from closeknit import InputError
from closeknit.adapters.kubernetes.files.placed import write_manifests
from closeknit.adapters.merge import merge
from closeknit.adapters.read import InputWarning, read_parts, round_from
from tests.adapters.kubernetes.builders import (
    DRA,
    RACK,
    claim,
    claiming,
    device_class,
    dra_node,
    flat,
    from_files,
    gang,
    gpu,
    made,
    only,
    owned,
    pod,
    racks,
    request,
    solved,
    template,
)
from tests.sampling import is_whole

CLUSTER = flat([racks(2), gang("g", 2)])
DUMP = yaml.safe_dump({"apiVersion": "v1", "items": CLUSTER, "kind": "List"})


def of(*texts):
    return round_from(
        (f"f{n}", text if isinstance(text, bytes) else text.encode()) for n, text in enumerate(texts)
    )


def job(name="j", **spec):
    return made("batch/v1", "Job", name, spec={"template": template()} | spec)


def test_every_way_to_list_objects_reads_alike():
    items = [{key: one[key] for key in ("metadata", "spec", "status")} for one in CLUSTER[:2]]
    node_list = json.dumps({"kind": "NodeList", "apiVersion": "v1", "items": items})
    pasted = f"$ kubectl get -o yaml\n\x1b[32m{DUMP}\x1b[0m".replace("\n", "\r\n").encode("utf-16")
    for texts in (
        [yaml.safe_dump_all(CLUSTER)],
        [json.dumps(CLUSTER)],
        [node_list, *map(json.dumps, CLUSTER[2:])],
        [pasted],
        [DUMP, DUMP],
    ):
        assert of(*texts) == of(DUMP)


def test_unknown_kinds_are_skipped_with_one_line():
    others = [made("v1", kind, f"n{n}") for n, kind in enumerate(["Service", "Service", "ConfigMap"])]
    with pytest.warns(InputWarning) as caught:
        assert from_files(CLUSTER, others) == from_files(CLUSTER)
    assert [str(one.message) for one in caught] == [
        "dump: skipped what closeknit does not read: 2 Service, 1 ConfigMap"
    ]


@pytest.mark.parametrize(
    "text",
    [
        DUMP[: DUMP.index("  kind: Pod\n")],
        json.dumps(CLUSTER)[:-40],
        "apiVersion: v1\nkind: Node\nmetadata:\n",
        "apiVersion: v1\n",
    ],
    ids=range(4),
)
def test_a_cut_off_file_is_named(text):
    with pytest.raises(InputError, match=r"^f0:.*cut off"):
        of(text)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (job(parallelism="many"), 'parallelism must be a whole number, not "many"'),
        (job(parallelism=10**9), "limit of 200,000 pods"),
        (job(template={}), "has no containers"),
        (pod("j", requests={"cpu": "lots"}), 'limits.cpu: "lots" is not a quantity'),
        (pod("j", 0.5), "must be a whole number"),
        (pod("j", containers="none"), "containers must be a list"),
        (pod("j", annotations={"closeknit.io/patience": "a while"}), "patience"),
        (pod("j", annotations={"kueue.x-k8s.io/podset-slice-required-topology": RACK}), "needs a size"),
    ],
)
def test_one_malformed_gang_waits_with_its_reason(bad, cause):
    plan = solved(from_files(CLUSTER, bad, job("good", template=template(0))))
    assert {one.gang for one in plan.placements} == {"default/g", "default/good"}
    assert cause in plan.unplaced[0].message


def _paths(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, one in inner:
        yield *path, key
        yield from _paths(one, (*path, key))


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore")
def test_no_wrong_value_anywhere_gives_a_traceback_or_an_invalid_round():
    from tests.adapters.kubernetes.nodes.test_network import hypernode
    from tests.adapters.kubernetes.queues.test_kueue import QUEUE, TAINT, flavor, group, queue, reserving
    from tests.adapters.kubernetes.queues.test_queues import kai, volcano
    from tests.adapters.kubernetes.workloads.test_dialects import LIVE

    objects = flat(
        [
            *(
                dra_node("a", [gpu(0, numaNode=0)], ip="10.0.0.1", labels={RACK: "r"}, taints=[{"key": "k"}]),
                device_class(),
            ),
            *(
                claim("p"),
                claiming("p"),
                claim("q", on="a", has=["gpu-0"], users=["q"]),
                claiming("q", on="a"),
            ),
            *(pod("s", 0, on="a", metadata=owned()), pod("t", 0, on="a"), job(), LIVE["volcano job"][:2]),
            *(hypernode("h", 1, exactMatch={"name": "a"}), pod("u", labels={QUEUE: "a"})),
            *(
                queue("a", group(f=8), cohortName="c", status=reserving(f=1)),
                flavor("f", tolerations=[TAINT]),
            ),
            *(kai("k", cpu=None, memory=None), volcano("v", parent="root", capability={"cpu": 1})),
            made("policy/v1", "PodDisruptionBudget", "b", spec={"selector": {}, "minAvailable": 1}),
        ]
    )
    for number, path in list(enumerate(_paths(objects)))[:: 1 if is_whole() else 3]:
        for wrong in [(None, "x\n", [1]), (-7, {"x": []}, True)][number % 2]:
            holder = damaged = json.loads(json.dumps(objects))
            for step in path[:-1]:
                holder = holder[step]
            holder[path[-1]] = wrong
            try:
                from_files(*damaged)
            except InputError as error:
                assert error.file == "dump", (path, wrong)


def test_a_manifest_runs_on_the_nodes_of_a_round():
    round = "levels: [leaf]\nnodes: [{name: 'n[1-2]', gpus: 8, topology: {leaf: l}}]"
    asking = template(annotations={"kueue.x-k8s.io/podset-required-topology": "leaf"})
    merged = from_files(job(parallelism=2, template=asking), round=round)
    assert only(merged).topology.required == "leaf" and len(solved(merged).placements) == 1


def test_placed_manifests_are_running_pods_when_read_with_their_cluster(tmp_path):
    claims = made(DRA, "ResourceClaimTemplate", "t", spec={"spec": claim("t", request(count=8))["spec"]})
    asking = template(0, resourceClaims=[{"name": "c", "resourceClaimTemplateName": "t"}])
    path = tmp_path / "cluster.json"
    path.write_text(
        json.dumps(flat([dra_node("a"), dra_node("b"), claims, job(parallelism=2, template=asking)]))
    )
    parts = read_parts([path], None)
    plan = solved(round := merge(parts))
    written = write_manifests(round, plan, parts)
    assert [one["kind"] for one in yaml.safe_load_all(written)] == ["ResourceClaim", "Pod"] * 2
    assert only(of(path.read_text(), written)).placement == plan.placements[0].pods


def test_a_mistyped_kind_is_named():
    with pytest.warns(
        InputWarning, match='skipped "Pytorchjob" of "kubeflow.org/v1". Did you mean PyTorchJob of'
    ):
        from_files(made("kubeflow.org/v1", "Pytorchjob", "j"))
