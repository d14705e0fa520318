"""closeknit allows a pod the nodes that the real kube-scheduler allows it. `-s` prints the counts."""

from collections import Counter

import pytest
import yaml

from closeknit import solve
from closeknit.adapters.kubernetes.objects.edits import with_nodes
from deploy.local import programs
from tests.adapters.kubernetes.builders import from_files, translated
from tests.scheduler.oracle import Oracle
from tests.scheduler.random_clusters import SCHEDULER, Cluster

pytestmark = [
    pytest.mark.proof,
    pytest.mark.filterwarnings("ignore::closeknit.adapters.core.source.InputWarning"),
]

PODS, PLANS = 30, 5
"""For each cluster."""
LIVE = {"schedulers": frozenset({SCHEDULER})}
FAULTS = LOOSER, STRICTER, REFUSED = "more nodes", "fewer nodes", "refused"


def pytest_generate_tests(metafunc):
    is_whole = metafunc.config.getoption("hypothesis_profile") == "proof"
    metafunc.parametrize("seed", range(150 if is_whole else 4))


@pytest.fixture(scope="module")
def oracle(program, control_plane):
    program(programs.find("kube-scheduler") or "kube-scheduler", programs.INSTALL)
    oracle = Oracle(control_plane)
    yield oracle
    oracle.close()


@pytest.fixture(scope="module")
def counts():
    counts = Counter()
    yield counts
    print(
        "", *(f"{count:7,} {what}: {verdict}" for (what, verdict), count in sorted(counts.items())), sep="\n"
    )


def planned(round, effort):
    plan = solve(round.model_copy(update={"options": round.options.model_copy(update={"effort": effort})}))
    assert all("overfill" in one for one in plan.warnings) and not plan.evictions
    return plan


def allowed(round):
    """The nodes that the round's one waiting pod can get, and why it gets no more."""
    [gang] = (one for one in round.gangs if not one.placement)
    others, nodes = tuple(one for one in round.gangs if one is not gang), set()
    while True:
        narrowed = gang.model_copy(update={"roles": (with_nodes(gang.roles[0], "NotIn", nodes),)})
        plan = planned(round.model_copy(update={"gangs": (*others, narrowed)}), 0)
        if not plan.placements:
            return nodes, next(one.message for one in plan.unplaced if one.gang == gang.name)
        nodes.add(plan.placements[0].pods[0].node)


def compare(round, ours, why, theirs):
    if ours == theirs:
        return "the same nodes"
    if ours - theirs:
        return LOOSER
    if ours == theirs - {node.name for node in round.nodes if node.unschedulable}:
        return "no cordoned node, which the pod tolerates"
    return "waits for a topology key that fits neither tree" if "nest neither" in why else STRICTER


def single_pods(oracle, cluster, objects):
    pods = [cluster.waiting(f"new{number}", cluster.bound + cluster.unbound) for number in range(PODS)]
    for pod, (admitted, theirs) in zip(pods, oracle.ask(pods), strict=True):
        rounds = {"pod as a manifest": from_files(objects, pod)}
        rounds |= {"pod in the cluster": translated(objects, admitted, **LIVE).round} if admitted else {}
        for what, round in rounds.items():
            ours, why = allowed(round)
            if compare(round, ours, why, theirs) in FAULTS:  # it may not have heard of the whole cluster yet
                [(_, theirs)] = oracle.ask([pod])
            yield what, compare(round, ours, why, theirs), [pod, sorted(ours), why, sorted(theirs)]
        for node in cluster.names:
            yield "pod on a node", f"kube-scheduler {'allows' if node in theirs else 'refuses'} it", None


def plans(oracle, cluster, objects):
    """Pods that need each other's company start together, which kube-scheduler cannot do."""
    for pods in (cluster.several(is_gang=bool(number % 2)) for number in range(PLANS)):
        admitted = {one["metadata"]["name"]: (pod, one) for pod in pods if (one := oracle.admitted(pod))}
        found = translated(objects, [one for _, one in admitted.values()], **LIVE)
        places = [
            (admitted[found.pod(one.gang, pod.role, pod.index).name][0], pod.node)
            for one in planned(found.round, 100).placements
            for pod in one.pods
        ]
        if len(places) > 1:
            if oracle.accepts(places):
                verdict = "accepted in some order"
            else:
                verdict = "accepted only together" if oracle.accepts_each_as_the_last(places) else REFUSED
            yield "plan of several pods", verdict, list(map(list, places))


def test_closeknit_allows_what_kube_scheduler_allows(oracle, counts, seed):
    cluster = Cluster(seed)
    with oracle.holding(cluster) as objects:
        found = [*single_pods(oracle, cluster, objects), *plans(oracle, cluster, objects)]
    counts.update((what, verdict) for what, verdict, _ in found)
    faults = [list(one) for one in found if one[1] in FAULTS]
    assert not faults, yaml.safe_dump(faults)
