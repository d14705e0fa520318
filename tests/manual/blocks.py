"""The code blocks of a page, and running them as its reader would. CONTRIBUTING.md says how to write one."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import textwrap
from contextlib import ExitStack, suppress
from pathlib import Path
from select import select
from typing import NamedTuple

from manual import ROOT
from manual.text import FENCE

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_MARK = re.compile(r"<!-- (needs: [^>]+|excerpt) -->\s*\Z")
_PATIENCE = 600
"""Seconds for one block. It only ends a hang."""

# Each reads the name of a block's file from a pipe, runs it, and answers with a line. A failure ends it.
_BASH = 'set -eo pipefail; while read -r -u "$1" block; do . "$block"; echo >&"$2"; done'
_PYTHON = """
def _serve(asked, answers):
    for name in asked:
        with open(name.strip()) as block:
            exec(compile(block.read(), block.name, "exec"), globals())
        print(file=answers, flush=True)
_serve(*(open(int(__import__("sys").argv.pop(1)), mode) for mode in "rw"))
"""
_INTERPRETERS = {"sh": ["bash", "-c", _BASH, "bash"], "python": [sys.executable, "-u", "-c", _PYTHON]}


class Block(NamedTuple):
    line: int
    language: str
    text: str
    title: str | None
    is_marked: bool
    shown: str | None = None


def blocks_of(page):
    found, at = [], 0
    for fence in FENCE.finditer(page):
        before, at = page[at : fence.start()], fence.end()
        language, text = fence["info"].partition(" ")[0], textwrap.dedent(fence["text"])
        title = re.search(r'title="(.+?)"', fence["info"])
        if language == "text" and found and not title and not before.strip():
            found[-1] = found[-1]._replace(shown=text)
        else:
            line = page.count("\n", 0, fence.start()) + 1
            found.append(Block(line, language, text, title and title[1], bool(_MARK.search(before))))
    return found


def shows(output, shown):
    """The lines of `shown` come in this order. `...` stands for any text, and runs of spaces are free."""
    lines = iter(" ".join(line.split()) for line in output.splitlines())
    wanted = (" ".join(line.split()) for line in shown.splitlines() if line.strip() not in ("", "..."))
    patterns = (".*".join(re.escape(part.strip()) for part in line.split("...")) for line in wanted)
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


class Reader(ExitStack):
    """One shell and one Python, in a folder that has only the examples. What they start ends with them."""

    def __init__(self, home):
        super().__init__()
        self._home, self._folder, self._running = home, home / "work", {}
        shutil.copytree(ROOT / "examples", self._folder / "examples")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]

    def _start(self, language):
        (asked, ask), (answers, answer) = os.pipe(), os.pipe()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        with (self._home / "stdout").open("ab") as stdout, (self._home / "stderr").open("ab") as stderr:
            process = subprocess.Popen(
                [*_INTERPRETERS[language], str(asked), str(answer)],
                cwd=self._folder,
                env=os.environ | {"PATH": path, "no_proxy": "*", "NO_PROXY": "*"},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=(asked, answer),
                start_new_session=True,
            )
        os.close(asked), os.close(answer)
        for end in ask, answers:
            self.callback(os.close, end)
        self.callback(_end, process)
        return process, ask, answers

    def follow(self, block):
        if block.title:
            (self._folder / block.title).write_text(block.text)
        elif block.language in _INTERPRETERS and not block.is_marked:
            is_done, output, errors = self._run(block)
            assert is_done, f"the block at line {block.line} failed:\n{errors}"
            assert shows(output + errors, block.shown or ""), f"line {block.line} printed:\n{output}{errors}"

    def _run(self, block):
        if block.language not in self._running:
            self._running[block.language] = self._start(block.language)
        process, ask, answers = self._running[block.language]
        text = block.text.replace("closeknit serve", "closeknit serve --port 8080")
        script = self._home / f"line-{block.line}"
        script.write_text(re.sub(r"\b8080\b", str(self._port), text))
        logs = [self._home / "stdout", self._home / "stderr"]
        sizes = [log.stat().st_size for log in logs]
        os.write(ask, f"{script}\n".encode())
        is_done = _answered(process, answers)
        return is_done, *(log.read_bytes()[size:].decode() for log, size in zip(logs, sizes, strict=True))


def _answered(process, answers):
    """A server in the background keeps the pipe open, so its end does not tell that the shell has failed."""
    for _ in range(10 * _PATIENCE):
        if select([answers], [], [], 0.1)[0]:
            return bool(os.read(answers, 1))
        if process.poll() is not None:
            break
    return False


def _end(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    process.wait()
