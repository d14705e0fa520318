"""Bytes to clean text, whatever editor, shell or clipboard they came through."""

import codecs
import re

from closeknit.adapters.source import Spot, Text

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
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
        raise Spot(file).error("is a binary file, not text")
    if "\ufeff" in content:  # files joined with `cat` keep their marks
        content = re.sub(r"(?m)^\ufeff+", "", content)
    if "\r" in content:
        content = re.sub(r"\r{1,2}\n?", lambda end: "\n" if "\n" in end[0] else "\n" * len(end[0]), content)
    if "\x1b" in content:
        content = _ESCAPE.sub("", content)
    content = _without_prompts(content.removesuffix("\x1a"))
    if not content or content.isspace():
        raise Spot(file).error("is empty")
    return Text(file, content)


def _characters(file: str, data: bytes) -> str:
    if data.startswith(_ARCHIVES):
        raise Spot(file).error("is compressed. Unpack it first.")
    encoding = _encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if error.end == len(data) and ("end of data" in error.reason or "truncated" in error.reason):
            raise Spot(file).error("ends in the middle of a character. Is it cut off?") from None
        content = data.decode("cp1252", "replace")
        if encoding != "utf-8" or _CONTROL.search(content):
            raise Spot(file).error("is a binary file, not text") from None
        Spot(file, data.count(b"\n", 0, error.start) + 1).warn("is not UTF-8, so it is read as Windows-1252")
        return content.removeprefix(codecs.BOM_UTF8.decode("cp1252"))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Every format begins with ASCII, so without a mark the zero bytes give UTF-16 away.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else "utf-8"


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
