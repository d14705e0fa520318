"""Bytes to clean text, whatever editor, shell or clipboard they came through."""

import math
import re
from contextlib import suppress

from closeknit.adapters.core.source import SourceLocation, Text

_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_NARROW = ["cp1252", "latin_1"]
_BINARY = "is a binary file, not text. If it is compressed, unpack it first."
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_ASCII = re.compile(r"[\n -~]{2}|\A\s*\Z")
"""What is left of a narrow text with a stray zero byte, read as a wide one, has none."""
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0-9A-Z])")
_PROMPT = re.compile(
    r"""(?:\([\w.-]+\)[ ])?                             # (venv)
        (?: [$%>\u276f\u279c]
          | \[[\w.-]+@[^\]]*\][ ]?[$\#%]                # [root@head ~]#
          | [\w.-]+@[\w.-]+(?::[^\s$\#]*|[ ]\S+)?[ ]?[$\#%>]
          | (?:ba|z)?sh-[0-9.]+[$\#]
          | PS[ ][^>]*> | [A-Z]:\\[^>]*>.*
        )(?:\s.*)?
      | ```\w*""",
    re.VERBOSE,
)
_LEADING_LINE = re.compile(r"\s*([^\n]{0,500})(?:\n|\Z)")


def decode(file: str, data: bytes) -> Text:
    content = _characters(file, data)
    if "\x00" in content or _CONTROL.search(content, 0, 4096):
        raise SourceLocation(file).error(_BINARY, "malformed")
    if "\ufeff" in content:  # files joined with `cat` keep their marks
        content = re.sub(r"(?m)^\ufeff+", "", content)
    if "\r" in content:
        content = re.sub(r"\r{1,2}\n?", lambda end: "\n" if "\n" in end[0] else "\n" * len(end[0]), content)
    if "\x1b" in content:
        content = _ESCAPE.sub("", content)
    content = _without_prompts(content.removesuffix("\x1a"))
    if not content or content.isspace():
        raise SourceLocation(file).error("is empty", "malformed")
    return Text(file, content)


def _characters(file: str, data: bytes) -> str:
    """Every format holds ASCII, so only files with zero bytes can be UTF-16 or UTF-32."""
    is_wide = b"\x00" in data
    if not is_wide:
        with suppress(UnicodeDecodeError):  # UTF-8 does not pay for the import
            return data.decode()
    from charset_normalizer import from_bytes

    found = from_bytes(data, cp_isolation=_WIDE if is_wide else _NARROW, threshold=math.inf).best()
    if found is None or _CONTROL.search(content := str(found), 0, 4096) or not _ASCII.search(content):
        raise SourceLocation(file).error(_BINARY, "malformed")
    if not is_wide:
        SourceLocation(file).warn("is not UTF-8, so it is read as Windows-1252")
    return content


def _without_prompts(content: str) -> str:
    """Blank the shell prompts and code fences that were copied along, above and below."""
    start = 0
    while (line := _LEADING_LINE.match(content, start)) and _PROMPT.fullmatch(line[1].rstrip()):
        start = line.end()
    if start:
        content = "\n" * content.count("\n", 0, start) + content[start:]
    for _ in range(4):
        tail = content[-500:]
        before, newline, last = tail.rstrip().rpartition("\n")
        if not newline or not _PROMPT.fullmatch(last):
            break
        content = content[: len(content) - len(tail) + len(before) + 1]
    return content
