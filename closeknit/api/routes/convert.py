from pydantic import Field

from closeknit.adapters.writers.documents import write_round
from closeknit.adapters.writers.serial import Syntax
from closeknit.api import examples
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import Endpoint, RoundQuery, document
from closeknit.models import Round


class ConvertQuery(RoundQuery):
    output: Syntax = Field(default="json", description="How to write the round.")


def convert(call: Call, query: ConvertQuery) -> Reply:
    """Merge files of any supported format into one round, with node ranges written out."""
    return document(write_round(call.round(query.levels, query.invalid_gangs), query.output), query.output)


ROUTE = Endpoint("/v1/convert", convert, ConvertQuery, Round, examples.ROUND, load="reads")
