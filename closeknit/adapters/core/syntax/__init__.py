"""JSON and YAML to plain values, strictly and within limits, whatever the values mean."""

import re

from closeknit.adapters.core.source import Decoded, Text
from closeknit.adapters.core.syntax import json_values

_JSON = re.compile(r'[\s\[]*+\{\s*["}]|\s*/[/*]')  # or a comment, which the JSON reader refuses by name
_STRUCTURED = re.compile(
    r"""(?:\s|\#[^\n]*)*+(?:[-{"']|\[(?![0-9]+[]m.])|(?!CA:|Switch:|ib[a-z]+:)[\w.-]+[ \t]*:\s)"""
)


def looks_structured(text: Text) -> bool:
    """It begins as JSON or YAML does, and so only quotes any other format's lines that it holds."""
    return _STRUCTURED.match(text.content) is not None


def documents(text: Text) -> list[Decoded]:
    """Every document of a file that holds something. It is JSON if its first key is in double quotes."""
    if _JSON.match(text.content):
        return json_values.documents(text)
    from closeknit.adapters.core.syntax import yaml_values  # reading JSON does not pay for this import

    found = yaml_values.documents(text)
    if not found:
        raise text.at().error("is empty, apart from comments", "malformed")
    return found
