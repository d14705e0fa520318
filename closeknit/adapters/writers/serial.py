"""Plain values as JSON or YAML text."""

import re
from typing import Any, Literal

from pydantic_core import to_json

Syntax = Literal["json", "yaml"]

# YAML 1.1 and 1.2 disagree on what is a number or a boolean, so only what both take for text goes bare.
_BARE = re.compile(r"(?![yYnN]$)[A-Za-z_].*|[0-9]+(?:[KMGTP]i|m)", re.DOTALL)


def serialise(value: Any, syntax: Syntax) -> str:
    return to_json(value, indent=2).decode() + "\n" if syntax == "json" else _yaml(value)


def _yaml(value: Any) -> str:
    import yaml  # writing JSON does not pay for this import

    def text(dumper: Any, value: str) -> Any:
        is_bare = value.isprintable() and _BARE.fullmatch(value)
        return dumper.represent_scalar("tag:yaml.org,2002:str", value, None if is_bare else '"')

    base = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    dumper: Any = type("Dumper", (base,), {"ignore_aliases": lambda self, value: True})
    dumper.add_representer(str, text)
    written: str = yaml.dump(
        value, Dumper=dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )
    return written
