"""Joins ES modules into one script, because a module inside a page cannot import another.

It knows the two forms that `static/` uses: `import { a, b } from "./file.js";`, and `export` before a
declaration. Each module keeps its own scope.
"""

import re
from collections.abc import Callable, Iterable

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function\*?|class|const) (\w+))", re.MULTILINE)


def joined(entries: Iterable[str], read: Callable[[str], str]) -> str:
    """These modules, each once and after all that it imports."""
    linked: dict[str, str] = {}

    def link(name: str) -> None:
        if name in linked:
            return
        source = read(name)
        for _, needed in _IMPORT.findall(source):
            link(needed)
        exports = ", ".join(export for _, export in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        linked[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'

    for entry in entries:
        link(entry)
    return "const modules = {};\n" + "".join(linked.values())
