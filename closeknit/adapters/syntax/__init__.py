"""JSON and YAML to plain values, strictly and within limits, whatever the values mean."""

import re

from closeknit.adapters.source import Decoded, Spot, Text
from closeknit.adapters.syntax import json_values
from closeknit.models.errors import InputError

_BRACKET = re.compile(r"\s*(?:[\[{]|/[/*])")  # or a comment, which the JSON reader refuses by name
_QUOTED_KEY = re.compile(r'[\s\[]*\{\s*"')
_STRUCTURED = re.compile(
    r"""(?:\s|\#[^\n]*)*+(?:[-{"']|\[(?![0-9]+[]m.])|(?!CA:|Switch:|ib[a-z]+:)[\w.-]+[ \t]*:\s)"""
)


def looks_structured(text: Text) -> bool:
    """It begins as JSON or YAML does, and so only quotes any other format's lines that it holds."""
    return _STRUCTURED.match(text.content) is not None


def documents(text: Text) -> list[Decoded]:
    """Every document of a file that holds something."""
    if not _BRACKET.match(text.content):
        return _as_yaml(text)
    try:
        return json_values.documents(text)
    except json_values.NotJsonError as not_json:
        try:
            return _as_yaml(text)  # YAML's flow style begins as JSON does
        except InputError:
            if _QUOTED_KEY.match(text.content):
                raise not_json.error from None
            raise


def _as_yaml(text: Text) -> list[Decoded]:
    from closeknit.adapters.syntax import yaml_values  # reading JSON does not pay for this import

    found = yaml_values.documents(text)
    if not found:
        raise Spot(text.file).error("is empty, apart from comments")
    return found
