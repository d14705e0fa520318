"""Nodes that are kept for the gangs that lose one."""

from operator import not_
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from closeknit.models.document import Count, Document, Name, Text, unstated
from closeknit.models.errors import InputError, quoted
from closeknit.models.limits import MAX_NODES


def _above_the_node(level: str) -> str:
    if level == "node":
        raise ValueError("must be a level above the node")
    return level


class Spares(Document):
    """Nodes that are kept for a gang that loses one."""

    count: Annotated[Count, Field(ge=1, le=MAX_NODES)]
    """Nodes in each domain of the level. For a gang, in each domain that it uses."""
    level: Annotated[Name, AfterValidator(_above_the_node)] | None = Field(default=None, exclude_if=unstated)
    """Above the node. By default the gang's required level, or the round's `boundary`, or else the whole
    cluster.
    """

    @classmethod
    def spelled(cls, text: str) -> Self:
        """`2`, or `leaf=2`."""
        level, _, count = map(str.strip, text.rpartition("="))
        if not (count.isascii() and count.isdecimal() and len(count) < 7 and 0 < int(count) <= MAX_NODES):
            raise InputError(f"must be a number of nodes, such as 2 or leaf=2, not {quoted(text)}")
        return cls.parse({"count": int(count), "level": level or None})


class ClusterSpares(Spares):
    """Nodes that are kept for any gang that loses one."""

    node_selector: dict[Name, Text] = Field(default_factory=dict, exclude_if=not_)
    """The labels of the nodes that may be spare."""
