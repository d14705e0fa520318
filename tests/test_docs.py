"""The manual's links lead somewhere, its commands use flags that exist, and those on the examples run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import surface, what_is_read

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = surface.commands()
POLICY = {"-p", "--policy"}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)


def commands(page):
    text = page.read_text()
    lines = [line for _, block in BLOCK.findall(text) for line in block.replace("\\\n", "").splitlines()]
    for line in [*lines, *re.findall(r"`(closeknit [^`]*examples/[^`]*)`", text)]:
        if found := re.search(r"(?:^|[|/$] ?)closeknit ([a-z][^|>&]*)", line.strip()):
            yield shlex.split(found[1], comments=True)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def on_examples(words):
    files = [word for word in words if re.search(r"\.(ya?ml|csv|trace|txt|conf|json)$", word)]
    return files and all((ROOT / file).is_file() for file in files)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_use_flags_that_exist(page):
    for name, *words in commands(page):
        mode = (
            f" {words[0]}"
            if name == "ask"
            else " --policy" * (name == "simulate" and not POLICY.isdisjoint(words))
        )
        command = COMMANDS[name + mode]
        flags = {
            flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= flags, words


@pytest.mark.parametrize(
    "line", sorted({shlex.join(words) for page in PAGES for words in commands(page) if on_examples(words)})
)
def test_commands_on_the_examples_run(line, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    done = subprocess.run(
        [sys.executable, "-m", "closeknit", *shlex.split(line)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout, done.stderr


def test_no_upgrade_forgets_the_values_of_the_release():
    """`--reuse-values` would also keep the defaults of an older chart."""
    lines = [line for page in PAGES for line in re.findall(r"^helm upgrade .*", page.read_text(), re.M)]
    assert lines and [line for line in lines if "--reset-then-reuse-values" not in line] == []


def test_the_python_of_the_readme_runs():
    (code,) = (block for language, block in BLOCK.findall(PAGES[0].read_text()) if language == "python")
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.endswith(" True\n"), done.stderr


def test_the_page_of_what_is_read_follows_the_readers_tables():
    assert what_is_read.PAGE.read_text() == what_is_read.page(), "run python -m tests.what_is_read"
