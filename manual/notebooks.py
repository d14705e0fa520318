"""The notebooks, with their outputs."""

import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

from manual import ROOT
from manual.text import blocks, fenced

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
_RUNS = ROOT / "build" / "notebooks"


def executed(path: Path, afresh: bool = False) -> Any:
    """A run is kept until the notebook or the package changes, so the site shows the one of the tests."""
    files = (one for one in (ROOT / "closeknit").rglob("*") if one.is_file() and one.suffix != ".pyc")
    digest = hashlib.sha256(b"".join(one.read_bytes() for one in [path, *sorted(files)])).hexdigest()
    kept = _RUNS / path.name
    if not afresh and kept.exists() and (last := read(kept)).metadata.get("digest") == digest:
        return last
    notebook = read(path)
    with tempfile.TemporaryDirectory() as folder:
        no_port = Config({"KernelManager": {"transport": "ipc", "ip": f"{folder}/kernel"}})
        NotebookClient(notebook, timeout=600, startup_timeout=300, config=no_port).execute(cwd=folder)
    notebook.metadata["digest"] = digest
    _RUNS.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, kept)
    return notebook


def read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)


def _cell(cell: Any) -> Iterator[str]:
    yield fenced(cell.source, "python") if cell.cell_type == "code" else cell.source
    for output in cell.get("outputs", ()):
        data = output.get("data", {})
        if "text/html" in data:
            themed = data["text/html"].replace('<table border="1" class="dataframe">', "<table>")
            yield f'<div class="output" data-search-exclude>{themed}</div>'
        elif "image/png" in data:
            yield f"![The cell's chart](data:image/png;base64,{data['image/png'].strip()})"
        else:
            yield fenced(output.get("text") or data["text/plain"], 'text title="Output"')


def page(path: Path) -> str:
    return blocks(*(part for cell in executed(path).cells for part in _cell(cell)))
