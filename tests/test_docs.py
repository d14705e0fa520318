"""The manual's examples run as typed, its links lead somewhere, and its committed tables are fresh."""

import re
import shlex

import pytest

from manual import ROOT, tables
from manual.commands import commands
from manual.text import FENCE
from tests.manual.blocks import PAGES, Reader, blocks_of

COMMANDS = commands()
POLICY = {"-p", "--policy"}
SOURCES = (".py", ".yaml", ".ipynb", ".txt", ".tpl")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def calls(text):
    """Of `closeknit`, in blocks that run or not, and in sentences."""
    shells = (block.text.replace("\\\n", "") for block in blocks_of(text) if block.language == "sh")
    lines = [line for shell in shells for line in shell.splitlines()]
    for line in [*lines, *re.findall(r"`(closeknit [^`]*)`", FENCE.sub("", text))]:
        if found := re.search(r"(?:^|[|/(&] ?)closeknit ([a-z][^|>&)]*)", line.strip()):
            yield shlex.split(found[1], comments=True)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_the_examples_run_as_typed(page, tmp_path, program):
    blocks = blocks_of(page.read_text())
    if any("curl " in block.text and not block.is_marked for block in blocks):
        program("curl", "apt-get install curl")
    with Reader(tmp_path) as reader:
        for block in blocks:
            reader.follow(block)


@each_page
def test_every_block_names_its_language(page):
    """A shell's block under another name would not be run."""
    known = {"sh", "python", "text", "yaml", "json", "csv", "toml", "ts", "typescript"}
    assert [block.line for block in blocks_of(page.read_text()) if block.language not in known] == []


@each_page
def test_commands_use_flags_that_exist(page):
    for name, *words in calls(page.read_text()):
        if name == "ask" and words and words[0].islower() and words[0][0] != "-":
            name += f" {words[0]}"
        elif name == "ask":
            continue
        elif name == "simulate" and not POLICY.isdisjoint(words):
            name += " --policy"
        flags = {"--help"}.union(*((*one.opts, *one.secondary_opts) for one in COMMANDS[name].params))
        assert {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= flags, words


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: page.name
)
def test_links_lead_somewhere_without_the_site(page):
    text = re.sub(r"(?s)<!--.*?-->", "", FENCE.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_source_names_only_pages_that_exist():
    folders = ("benchmarks", "closeknit", "deploy", "examples", "notebooks")
    files = [one for name in folders for one in (ROOT / name).rglob("*") if one.suffix in SOURCES]
    named = {page for one in files for page in re.findall(r"\bdocs/[\w-]+\.md", one.read_text())}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_no_upgrade_forgets_the_values_of_the_release():
    """`--reuse-values` would also keep the defaults of an older chart."""
    texts = (page.read_text().replace("\\\n", "") for page in PAGES)
    lines = [line for text in texts for line in re.findall(r"^ *helm upgrade .*", text, re.M)]
    assert lines and [line for line in lines if "--reset-then-reuse-values" not in line] == []


def test_the_committed_tables_are_fresh():
    committed = {page.name: page.read_text() for page in tables.FOLDER.iterdir()}
    assert committed == tables.pages(), "run make tables"
