"""The generated parts that are committed, so that the Markdown alone is a whole manual.

`make tables` writes them between their markers in the reference.
"""

import re

from manual import ROOT, fields, kubernetes

REFERENCE = ROOT / "docs" / "reference.md"
_TABLES = {"format": fields.tables, "kubernetes": kubernetes.tables}
_MARKED = re.compile(r"(<!-- make tables: (\w+) -->\n).*?(<!-- end -->)", re.S)


def refreshed(page: str) -> str:
    return _MARKED.sub(lambda found: f"{found[1]}\n{_TABLES[found[2]]()}\n{found[3]}", page)


if __name__ == "__main__":
    REFERENCE.write_text(refreshed(REFERENCE.read_text("utf-8")), "utf-8")
