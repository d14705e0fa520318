"""Every route, through the client that openapi-python-client makes. The service's address is the argument."""

import sys
from io import BytesIO
from typing import TypeVar

from closeknit_client import Client
from closeknit_client import models as m
from closeknit_client.api.placement import (
    allocate,
    apply,
    capacity,
    convert,
    explain,
    maintenance,
    misplaced,
    savings,
    solve,
    verify,
    whatif,
    when,
)
from closeknit_client.types import File

Answer = TypeVar("Answer")
client = Client(sys.argv[1], httpx_args={"trust_env": False})


def a(kind: type[Answer], answer: object) -> Answer:
    assert isinstance(answer, kind), answer
    return answer


def gang(name: str, nodes: int) -> m.Gang:
    roles = [m.Role("worker", replicas=nodes, gpus=8)]
    return m.Gang(name, roles, duration="2h", topology=m.Topology(required="leaf"))


first = m.Round(
    levels=["leaf"],
    nodes=[
        m.Node(
            f"{leaf}[1-4]", gpus=m.AlikeGpus(8, nvlink=0), topology=m.NodeTopology.from_dict({"leaf": leaf})
        )
        for leaf in "ab"
    ],
    gangs=[gang("large", 4), gang("small", 3), gang("late", 2)],
)
plan = a(m.Plan, solve.sync(client=client, body=first, time_limit=0))
assert plan.score.gpus == 56
assert [(one.gang, one.reason) for one in plan.unplaced] == [("late", "capacity")]
assert a(m.Verdict, verify.sync(client=client, body=m.VerifyJsonBody(first, plan))).ok

second = a(m.Round, apply.sync(client=client, body=m.ApplyJsonBody(first, plan, elapsed=60)))
assert second.gangs and [one.ran_for for one in second.gangs[:2]] == [60, 60]
second.gangs.append(gang("new", 1))
assert [one.gang for one in a(m.Plan, solve.sync(client=client, body=second, effort=5)).placements] == ["new"]

own = m.OwnPlan([m.Placement("large", [m.Pod("worker", 0, "a1")])])
verdict = a(m.Verdict, verify.sync(client=client, body=m.VerifyJsonBody(first, own)))
assert m.RuleCode.WHOLE in [one.rule for one in verdict.violations]
assert a(m.Problem, apply.sync(client=client, body=m.ApplyJsonBody(first, own))).code == "invalidPlan"

second.gangs.append(m.Gang("bad", [m.Role("worker", gpus=-1)], topology=m.Topology(required="rack")))
problem = a(m.Problem, solve.sync(client=client, body=second))
assert [(one.code, one.path) for one in problem.faults] == [
    (m.ErrorCode.INVALIDVALUE, "gangs[4].roles[0].gpus"),
    (m.ErrorCode.UNKNOWNNAME, "gangs[4].topology.required"),
]
plan = a(m.Plan, solve.sync(client=client, body=second, time_limit=0, invalid_gangs=m.SolveInvalidGangs.WAIT))
assert ("bad", "invalid") in [(one.gang, one.reason) for one in plan.unplaced]
second.gangs.pop()

files = m.ConvertFilesBody([File(BytesIO(b"nodes: [{name: n1, gpus: 8}]"), "cluster.yaml")])
assert a(m.Round, convert.sync(client=client, body=files)).nodes
a(m.Explanation, explain.sync(client=client, body=m.ExplainJsonBody(second), gang="late", time_limit="0s"))
scenarios = [m.Scenario(drain="a1")]
a(m.Comparison, whatif.sync(client=client, body=m.WhatifJsonBody(second, scenarios), effort=1))
demand = m.Demand("h100=1", [m.Asking(throughput=m.AskingThroughputType0.from_dict({"h100": 2}))])
assert a(m.Allocation, allocate.sync(client=client, body=demand)).jobs[0].time == 1

trace = "name,arrival,start,duration,replicas,gpus\nlarge,0,0,8h,4,8\nsmall,1h,8h,2h,2,8\n"
a(m.StartTimes, when.sync(client=client, body=m.WhenJsonBody(second), placer="best-fit", futures=1))
window = maintenance.sync(
    client=client, body=m.MaintenanceJsonBody(second), placer="best-fit", nodes="a1", duration=60
)
a(m.MaintenanceCost, window)
a(
    m.CapacityGain,
    capacity.sync(client=client, body=m.CapacityJsonBody(second, trace, scenarios), placer="best-fit"),
)
a(m.BadlyPlaced, misplaced.sync(client=client, body=second, placer="best-fit"))
a(m.PastSavings, savings.sync(client=client, body=m.SavingsJsonBody(second, trace)))
print("done")
