"""The named formats of Kubernetes' CEL library, each as a test of a text."""

import re
from collections.abc import Callable
from datetime import date, datetime
from urllib.parse import urlsplit

Test = Callable[[str], bool]

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_WORD = "[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_BASE64 = "[A-Za-z0-9+/]"


def _like(pattern: str, longest: int = 10_000, parse: Callable[[str], object] = str) -> Test:
    def test(text: str) -> bool:
        if len(text) > longest or not re.fullmatch(pattern, text):
            return False
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return test


def _prefix(test: Test) -> Test:
    """A generated name goes on after it, so it may end in a dash."""
    return lambda text: test(text[:-1] + "a" if len(text) > 1 and text.endswith("-") else text)


def _is_qualified(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    return _like(_WORD, 63)(name) and (not slash or _NAMES["dns1123Subdomain"](prefix))


_NAMES = {
    "dns1123Label": _like(_LABEL, 63),
    "dns1123Subdomain": _like(rf"{_LABEL}(?:\.{_LABEL})*", 253),
    "dns1035Label": _like(f"(?=[a-z]){_LABEL}", 63),
}
FORMATS: dict[str, Test] = {
    **_NAMES,
    **{f"{name}Prefix": _prefix(test) for name, test in _NAMES.items()},
    "qualifiedName": _is_qualified,
    "labelValue": _like(f"(?:{_WORD})?", 63),
    "uri": _like(r"(?:[A-Za-z][A-Za-z0-9+.-]*:(?!//[^/ ]* )|/)[^\x00-\x1f\x7f]*", parse=urlsplit),
    "uuid": _like("(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"),
    "byte": _like(f"(?:{_BASE64}{{4}})*(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=|{_BASE64}{{4}})"),
    "date": _like(_DAY, parse=date.fromisoformat),
    "datetime": _like(
        rf"(?i){_DAY}T[0-9:]{{8}}(?:\.[0-9]+)?(?:Z|[+-][0-9:]{{5}})",
        parse=lambda text: datetime.fromisoformat(text.upper()),
    ),
}
