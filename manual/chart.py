"""The Helm chart's values, each with the comment above or beside it."""

import re
from collections.abc import Iterator
from itertools import takewhile

import yaml

from manual import ROOT
from manual.text import blocks, table

VALUES = ROOT / "deploy/helm/closeknit/values.yaml"


def values() -> Iterator[tuple[str, str, str]]:
    """The name, default and meaning of each value and of each group of values, which has no default."""
    text = VALUES.read_text()
    lines = text.splitlines()

    def row(name: str, key: yaml.Node, value: yaml.Node | None) -> tuple[str, str, str]:
        at = key.start_mark.line
        above = takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines[:at]))
        comments = [line.strip("# ") for line in above][::-1] + re.findall(r"\s# (.*)", lines[at])
        shown = yaml.safe_load(yaml.serialize(value)) if value else None
        default = yaml.safe_dump([shown], default_flow_style=True, width=999, sort_keys=False)[1:-2]
        return name, default if value else "", " ".join(comments)

    top = yaml.compose(text)
    assert top
    for key, value in top.value:
        is_group = isinstance(value, yaml.MappingNode)
        yield row(key.value, key, None if is_group else value)
        for inner, one in value.value if is_group else ():
            yield row(f"{key.value}.{inner.value}", inner, one)


def page() -> str:
    rows = [
        (f"`{name}`", f"`{one}`", why) if one else (f"**{name}**", "", why) for name, one, why in values()
    ]
    intro = "`helm show values deploy/helm/closeknit` prints the same."
    return blocks("# The chart's values", intro, table(("value", "default", "meaning"), rows))
