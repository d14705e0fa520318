"""Each notebook runs from top to bottom in a real kernel."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
SAYS = {
    "compare-policies": "short first at 300%",
    "place-a-job": "Adding 16 nodes like gpu",
    "plan-capacity": "No way moves fewer GPUs.",
    "solver-and-greedy": "excess hops by greedy",
}

pytestmark = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)


def test_it_runs_and_displays_a_report(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, startup_timeout=300).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert SAYS[path.stem] in "".join(output.get("text", "") for output in outputs)
    assert any("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs)


def test_it_uses_only_the_public_names_and_stores_no_output(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    names = set(re.findall(r"\b(?:closeknit|ask)(?:\.\w+)+", "\n".join(cell.source for cell in cells)))
    public = (ROOT / "docs" / "python.md").read_text()
    assert names and not [name for name in names if name.removeprefix("closeknit.") not in public]
    assert not any(cell.outputs for cell in cells)
