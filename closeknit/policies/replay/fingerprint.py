"""Whether an installed package's policy has been edited."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import entry_points
from pathlib import Path

from closeknit.policies.catalogue import ENTRY_POINTS, find_policy

_INSTALLED = ("site-packages", "dist-packages")


def code_of(name: str) -> str:
    """A digest of the source of its package, and in a checkout also of what that imports from beside it."""
    entry = entry_points(group=ENTRY_POINTS)[name]
    find_policy(name)
    top = sys.modules[entry.module.partition(".")[0]]
    homes = [Path(home) for home in getattr(top, "__path__", None) or [str(top.__file__)]]
    digests: dict[Path, str] = {}
    for home in homes:  # it grows
        for file in home.rglob("*.py") if home.is_dir() else filter(Path.is_file, [home]):
            source = file.read_bytes()
            digests[file] = sha256(source).hexdigest()
            if home.parent.name not in _INSTALLED:
                beside = (home.parent / f"{one}{end}" for one in _imported(source) for end in ("", ".py"))
                homes += {path for path in beside if path.exists()}.difference(homes)
    return sha256(repr((entry.value, sorted(digests.values()))).encode()).hexdigest()[:16]


def _imported(source: bytes) -> Iterator[str]:
    """The top-level names, other than ours."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [one.name for one in node.names] if isinstance(node, ast.Import) else [node.module]
                yield from {name.partition(".")[0] for name in names if name} - {"closeknit"}
