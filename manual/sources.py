"""The site's sources in one folder: the written pages, the generated ones, and the files that they link to.

The written pages are as a code host shows them, so their links are relative to the repository.
"""

import json
import os
import re
import shutil
from pathlib import Path

from manual import ROOT, chart, commands, metrics, notebooks, python, readers, rest, rules
from manual.text import FENCE, SPAN, blocks, fenced

FOLDER = ROOT / "build" / "manual"
PAGES = {
    "commands.md": commands.page,
    "rest.md": rest.page,
    "python.md": python.page,
    "chart.md": chart.page,
    "metrics.md": metrics.page,
    "rules.md": rules.page,
    "readers.md": readers.page,
}
"""Each also has a line in the `nav` of mkdocs.yml."""
_DOCS = ROOT / "docs"
_ONLY_HERE = re.compile(r"<!-- site: (.*?) -->", re.S)
_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
_VERBATIM = re.compile(rf'{FENCE.pattern}|^<div class="output".*(?:\n(?!\n```).*)*?</div>$', re.M)


def _place(file: Path) -> Path:
    """Where on the site a file of the repository is shown."""
    if file.is_relative_to(_DOCS):
        return file.relative_to(_DOCS)
    path = file.relative_to(ROOT)
    return path.with_suffix(".md") if path.suffix in (".md", ".ipynb") else Path("files", f"{path}.md")


def _markdown(file: Path) -> str:
    if file.suffix == ".md":
        return _ONLY_HERE.sub(r"\1", file.read_text("utf-8"))
    if file.suffix == ".ipynb":
        return blocks(notebooks.page(file), f'<a href="{file.name}" download>Download this notebook</a>')
    if file.is_dir():
        inside = sorted(one.name for one in file.iterdir() if one.name[0] not in "._")
        body = "\n".join(f"- [`{name}`]({file.name}/{name})" for name in inside)
    else:
        body = fenced(file.read_text("utf-8"), file.suffix[1:] or "text")
    return blocks("---\nsearch: {exclude: true}\n---", f"# {file.relative_to(ROOT)}", body)


def _for_the_site(text: str, file: Path, linked: list[Path]) -> str:
    """A link to nothing is left as it is, for the builder to report."""

    def relink(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(file.parent / link[1]))
        if not target.exists():
            return link[0]
        linked.append(target)
        return f"]({Path(os.path.relpath(_place(target), _place(file).parent)).as_posix()}"

    def convert(words: str) -> str:
        """A code host wants a bar in a table's code escaped, and Python-Markdown would show the backslash."""
        return SPAN.sub(lambda span: span[0].replace(r"\|", "|"), _LINK.sub(relink, words))

    parts, at = [], 0
    for kept in _VERBATIM.finditer(text):
        parts += [convert(text[at : kept.start()]), kept[0]]
        at = kept.end()
    return "".join([*parts, convert(text[at:])])


def gather(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(_DOCS, folder)
    shutil.copytree(Path(__file__).with_name("assets"), folder / "assets")
    shutil.copytree(ROOT / "notebooks", folder / "notebooks", ignore=shutil.ignore_patterns(".*"))
    (folder / "openapi.json").write_text(json.dumps(rest.openapi(), indent=2))
    generated = {_DOCS / name: page for name, page in PAGES.items()}
    files = [*_DOCS.rglob("*.md"), *generated, *notebooks.NOTEBOOKS, ROOT / "CHANGELOG.md"]
    files.append(ROOT / "CONTRIBUTING.md")
    done = set(_DOCS.glob("*.png"))
    for file in files:  # it grows by the files that are linked to
        if file not in done:
            done.add(file)
            text = generated[file]() if file in generated else _markdown(file)
            page = folder / _place(file)
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_text(_for_the_site(text, file, files), "utf-8")


if __name__ == "__main__":
    gather(FOLDER)
