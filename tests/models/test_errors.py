"""Bad input raises one error that says where, what, and what was likely meant."""

import pickle

import pytest

from closeknit.models import InputError, Plan, Round


def gangs(**fields):
    return {"gangs": [{"name": "g", "roles": [{"name": "w"}]} | fields]}


def role(**fields):
    return gangs(roles=[{"name": "w"} | fields])


@pytest.mark.parametrize(
    ("document", "start"),
    [
        ({"gang": []}, 'gang: no field "gang". Did you mean "gangs"?'),
        (gangs(required="leaf"), 'gangs[0].required: no field "required". It belongs under topology or '),
        (gangs(replicas=2), 'gangs[0].replicas: no field "replicas". It belongs under roles.'),
        ({"timeLimit": 1}, 'timeLimit: no field "timeLimit". It belongs under options.'),
        (role(replica=2), 'gangs[0].roles[0].replica: no field "replica". Did you mean "replicas"?'),
        (role(gpumemory=1), 'gangs[0].roles[0].gpumemory: no field "gpumemory". Did you mean "gpuMemory"?'),
        ({"nodes": [{"name": "n[1-2]"}, {"name": "n2"}]}, 'nodes[1].name: there is already a node "n2"'),
        ({"gangs": gangs()["gangs"] * 2}, 'gangs[1].name: there is already a gang "g"'),
        (gangs(roles=[{"name": "w"}] * 2), 'gangs[0].roles[1].name: there is already a role "w"'),
        ({"levels": ["leaf", "leaf"]}, 'levels[1]: there is already a level "leaf"'),
        (
            {"levels": ["spine", "leaf"]} | gangs(topology={"required": "rack"}),
            'gangs[0].topology.required: no level "rack". The levels are spine, leaf, node.',
        ),
        ({"nodes": [{"name": "n", "topology": {"leaf": "l0"}}]}, 'nodes[0].topology.leaf: no level "leaf".'),
        (
            {"machines": {"hgx": {}}, "nodes": [{"name": "n", "machine": "dgx"}]},
            'nodes[0].machine: no machine "dgx". Did you mean "hgx"?',
        ),
        ({"defaultMachine": "hgx"}, 'defaultMachine: no machine "hgx". No machine is defined.'),
        (role(gpus=-1), "gangs[0].roles[0].gpus: must be greater than or equal to 0"),
        (role(replicas=0), "gangs[0].roles[0].replicas: must be greater than or equal to 1"),
        (role(gpus=True), "gangs[0].roles[0].gpus: must be a whole number, not true"),
        (
            {"machines": {"m": {"gpus": {"count": -8}}}},
            "machines.m.gpus.count: must be greater than or equal to 0",
        ),
        (role(resources={"cpu": "lots"}), 'gangs[0].roles[0].resources.cpu: "lots" is not a quantity.'),
        (
            role(replicas=4, slices=[{"size": 3, "required": "node"}]),
            "gangs[0].roles[0].slices[0].size: 3 does not divide the 4 replicas",
        ),
        (
            {"nodes": [{"name": "n[1-1000000000]"}]},
            'nodes[0].name: "n[1-1000000000]" takes the round past its limit of 200,000 nodes',
        ),
        ({"gangs": [{"name": "g"}]}, "gangs[0].roles: is required"),
        (gangs(roles=[]), "gangs[0].roles: must not be empty"),
        (gangs(name="a\nb"), "gangs[0].name: must not hold control characters"),
        ({"nodes": "n1"}, "nodes: must be a list"),
        ({"version": 2}, "version: this closeknit reads version 1, not 2"),
        ([], "must be a mapping of fields"),
    ],
)
def test_bad_round(document, start):
    with pytest.raises(InputError) as caught:
        Round.parse(document)
    assert str(caught.value).startswith(start)


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (
            {"queues": [{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}]},
            "queues[0].parent: the queues form a cycle: a → b → a",
        ),
        ({"queues": [{"name": "a", "parent": "b"}]}, 'queues[0].parent: no queue "b"'),
        ({"queues": [{"name": "a"}] * 2}, 'queues[1].name: there is already a queue "a"'),
        ({"queues": [{"name": "a", "quota": "all"}]}, "queues[0].quota: must be a number of GPUs"),
        ({"queues": [{"name": "a"}]} | gangs(queue="b"), 'gangs[0].queue: no queue "b"'),
        (gangs(affinity=[{"roles": ["ps"]}]), 'gangs[0].affinity[0].roles: no role "ps"'),
        (gangs(antiAffinity=[{"level": "rack"}]), 'gangs[0].antiAffinity[0].level: no level "rack"'),
        (gangs(spread=[{"selector": {}, "level": "node", "maxSkew": 0}]), "spread[0].maxSkew: must be"),
        (gangs(throughput={"A100": 0}), "throughput: must be above 0 for some model"),
        (role(minReplicas=2), "minReplicas: is more than the 1 replicas"),
        (role(minReplicas=0), "minReplicas: must be at least 1 in some role"),
        (
            role(replicas=4, minReplicas=3, slices=[{"size": 2, "required": "node"}]),
            "minReplicas: must be a whole number of slices of 2",
        ),
        (role(gpuShare=1.5), "gpuShare: must be above 0 and at most 1"),
        (role(gpuShare=0.5, gpus=2, locality={"nvlink": "required"}), "gpuShare: cannot be of several"),
        (role(gpus=1, gpuResources={"cores": 1}), "gpuResources: needs a gpuShare"),
        (role(locality={"rail": "required"}), "nics: must be at least 1"),
        (role(deviceRequests=[{"name": "r"}]), "needs a deviceClass or devices"),
        (role(deviceMatches=[{"attribute": "numa", "requests": ["r"]}]), 'requests: no request "r"'),
        (
            {"nodes": [{"name": "n", "devices": [{"name": "mig", "consumes": {"slices": 1}}]}]},
            'nodes[0].devices[0].consumes.slices: no counter "slices"',
        ),
        (
            {"machines": {"m": {"gpus": 1, "nics": [{"name": "gpu-0"}]}}},
            'machines.m.nics[0].name: there is already a device "gpu-0"',
        ),
        ({"levels": ["leaf"], "sideLevels": ["leaf"]}, 'sideLevels[0]: there is already a level "leaf"'),
        ({"levelCosts": {"leaf": 2}}, 'levelCosts.leaf: no level "leaf"'),
        ({"maintenance": [{"nodes": "n"}]}, 'maintenance[0].nodes: no node "n"'),
        ({"reservations": [{"gang": "g", "nodes": "n"}] * 2}, 'already a reservation for "g"'),
    ],
)
def test_a_contradiction(document, words):
    with pytest.raises(InputError) as caught:
        Round.parse(document)
    assert words in str(caught.value)


def test_an_eviction_names_the_gang_that_it_is_for():
    with pytest.raises(InputError, match=r"evictions\[0\].for: is required"):
        Plan.parse({"placements": [], "evictions": [{"gang": "g", "action": "move"}]})


def test_an_empty_round_is_valid():
    assert Round.parse({"nodes": None}) == Round()


def test_an_error_keeps_its_file_and_line_across_processes():
    error = InputError("is required", ("gangs", 2, "name"), "jobs.yaml", 14)
    assert str(pickle.loads(pickle.dumps(error))) == "jobs.yaml:14: gangs[2].name: is required"
