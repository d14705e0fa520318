from pydantic import Field

from closeknit.adapters.writers.documents import write_round
from closeknit.adapters.writers.serial import Syntax
from closeknit.api import examples
from closeknit.api.call import Call
from closeknit.api.messages import Answer
from closeknit.api.route import Reading, Route, document
from closeknit.models import Round


class Query(Reading):
    output: Syntax = Field(default="json", description="How to write the round.")


def convert(call: Call, query: Query) -> Answer:
    """Merge files of any supported format into one round, with node ranges written out."""
    return document(write_round(call.round(query.levels), query.output), query.output)


ROUTE = Route("/v1/convert", convert, Query, Round, examples.ROUND, load="reads")
