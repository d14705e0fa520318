from pydantic import Field

from closeknit.adapters.writers.serial import Syntax, serialise
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import Endpoint, document
from closeknit.api.request.uploads import BODY
from closeknit.models import InputError
from closeknit.models.document import Document, Name
from closeknit.policies.allocation.document import Allocation, Demand
from closeknit.policies.allocation.reading import allocate_file


class AllocateQuery(Document):
    policy: Name | None = Field(default=None, description="In place of the body's policy.")
    output: Syntax = Field(default="json", description="How to write the allocation.")


def allocate(call: Call, query: AllocateQuery) -> Reply:
    """Give each job its share of the time on each type of GPU, by one policy."""
    files = call.files("demand")
    if len(files) != 1:
        raise InputError(f"must be one document with a cluster and jobs, not {len(files)}", file=BODY)
    try:
        answer = allocate_file(*files[0], {"policy": query.policy} if query.policy else {})
    except InputError as error:
        raise error.moved(lambda fault: fault if fault.file else fault.at(fault.place, "query")) from None
    return document(serialise(answer.model_dump(mode="json"), query.output), query.output)


_EXAMPLE = {
    "policy": "max_min_fairness_perf",
    "cluster": {"h100": 1, "a100": 1},
    "jobs": [
        {"name": "pretrain", "throughput": {"h100": 30, "a100": 10}},
        {"name": "finetune", "throughput": {"h100": 12, "a100": 6}},
        {"name": "ranker", "throughput": {"h100": 100, "a100": 80}},
    ],
}
ROUTE = Endpoint("/v1/allocate", allocate, AllocateQuery, Allocation, _EXAMPLE, {"demand": Demand})
