"""Evaluate a device selector, with Kubernetes' quantities and versions.

Both travel as tagged ASCII bytes that sort as their values do, so that `==` needs no help.
"""

import math
import re
from collections import defaultdict
from functools import cache
from typing import Any

import orjson

from closeknit.adapters.kubernetes.dra.devices import amount_of, value_of
from closeknit.adapters.kubernetes.fields import Raw
from closeknit.models.units import parse_quantity, thousandths

MAX_LENGTH = 10 * 1024
"""As in Kubernetes."""
MAX_GROWTH = 20_000
"""How many times over an expression may copy its own values."""

_SEMVER = re.compile(r"([0-9]{1,18})\.([0-9]{1,18})\.([0-9]{1,18})(?:-([\w.-]+))?(?:\+[\w.-]+)?")
_NAME = re.compile(r"\w+")
_STRING = re.compile(r"""'([^'\\]*)'|"([^"\\]*)\"""")
_KEY = r"""\[\??\s*(?:'[^'\\]*'|"[^"\\]*")\s*\]"""
_PLAIN_ACCESS = re.compile(
    rf"device\.(?:driver\b|allowMultipleAllocations\b|(?:attributes|capacity){_KEY}(?:\.\??\w+\b(?!\s*\()|{_KEY}))"
)
_DOMAIN = re.compile(r"""(?:attributes|capacity)\[\s*['"]([^'"]*)""")
_BOUND = re.compile(r"\b(?:bind|map|optMap|optFlatMap)\s*\(\s*(\w+)")
_WIDENING = re.compile(r"\b(?:replace|join|format)\s*\(")


def _quantity(text: object) -> bytes:
    return b"q%024d" % thousandths(parse_quantity(text))


def _semver(text: str) -> bytes:
    if not (match := _SEMVER.fullmatch(text)):
        raise ValueError(f"{text[:80]!r} is not a semantic version")
    parts = (f"0{part:0>18}" if part.isdigit() else f"1{part}" for part in (match[4] or "").split("."))
    return b"v%018d%018d%018d" % tuple(map(int, match.groups()[:3])) + (
        " ".join(parts).encode() if match[4] else b"~"
    )


def _compare(one: bytes, other: bytes) -> int:
    if one[:1] != other[:1]:
        raise ValueError("a quantity cannot be compared with a version")
    return (one > other) - (one < other)


def _milli(value: bytes | int) -> int:
    return value * 1000 if isinstance(value, int) else int(value.removeprefix(b"q"))


def _parses(parse: Any, text: str) -> bool:
    try:
        return bool(parse(text))
    except ValueError:
        return False


@cache
def _library() -> tuple[Any, Any]:
    from cel_expr_python import cel  # only DRA pays for this import
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

    kind = cel.Type
    tagged, text, number, truth = kind.BYTES, kind.STRING, kind.INT, kind.BOOL
    table: list[tuple[str, list[Any], Any, Any]] = [
        ("quantity", [text], tagged, _quantity),
        ("semver", [text], tagged, _semver),
        ("isQuantity", [text], truth, lambda a: _parses(_quantity, a)),
        ("isSemver", [text], truth, lambda a: _parses(_semver, a)),
        ("compareTo", [tagged, tagged], number, _compare),
        ("isGreaterThan", [tagged, tagged], truth, lambda a, b: _compare(a, b) > 0),
        ("isLessThan", [tagged, tagged], truth, lambda a, b: _compare(a, b) < 0),
        ("major", [tagged], number, lambda a: int(a[1:19])),
        ("minor", [tagged], number, lambda a: int(a[19:37])),
        ("patch", [tagged], number, lambda a: int(a[37:55])),
        ("isInteger", [tagged], truth, lambda a: _milli(a) % 1000 == 0),
        ("asInteger", [tagged], number, lambda a: _milli(a) // 1000),
        ("asApproximateFloat", [tagged], kind.DOUBLE, lambda a: _milli(a) / 1000),
        ("sign", [tagged], number, lambda a: (_milli(a) > 0) - (_milli(a) < 0)),
    ]
    for other in (tagged, number):
        table.append(("add", [tagged, other], tagged, lambda a, b: b"q%024d" % (_milli(a) + _milli(b))))
        table.append(("sub", [tagged, other], tagged, lambda a, b: b"q%024d" % (_milli(a) - _milli(b))))
    overloads = defaultdict(list)
    for position, (name, takes, gives, function) in enumerate(table):
        overloads[name].append(cel.Overload(f"k{position}", gives, takes, takes[0] is tagged, function))
    functions = [cel.FunctionDecl(name, own) for name, own in overloads.items()]
    bundled = [ext_strings.ExtStrings(), ext_bindings.ExtBindings(), ext_optional.ExtOptional()]
    extensions = [*bundled, cel.CelExtension("kubernetes", functions)]
    return cel.NewEnv(variables={"device": kind.Map(text, kind.DYN)}, extensions=extensions), kind.ERROR


def _plainly(message: object) -> str:
    return re.sub(r"^[A-Z_]+: (?:ERROR: <input>:)?| \[[A-Z_]+\]$", "", str(message).partition("\n")[0])[:200]


class Expression:
    """Raises `ValueError` for one that cannot be compiled or evaluated."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than the limit of {MAX_LENGTH:,} characters")
        # The library caps iterations and nesting, but not a value that is doubled again and again.
        words = _NAME.findall(text)
        bound = _BOUND.findall(text)
        copies = [math.ceil(words.count(name) / bound.count(name)) - 1 or 1 for name in bound]
        longest = max((len(one or other) for one, other in _STRING.findall(text)), default=0)
        widest = len(text) if bound or "\\" in text or "+" in text else max(longest, 16)
        if math.prod(copies) * widest ** len(_WIDENING.findall(text)) > MAX_GROWTH:
            raise ValueError("it could build values too large to evaluate")
        environment, self._error = _library()
        try:
            self._program = environment.compile(text)
        except RuntimeError as error:
            raise ValueError(_plainly(error)) from None
        self._domains = _DOMAIN.findall(text)
        is_plain = "device" not in _STRING.sub("", _PLAIN_ACCESS.sub("", text))
        self._names = {*words, *re.findall(r"[\w.-]+", text)} if is_plain else None
        self._verdicts: dict[bytes, bool] = {}

    def reads(self, name: str) -> bool:
        """Whether this attribute or capacity can bear on the result."""
        return self._names is None or name.rpartition("/")[2] in self._names

    def holds(self, driver: str, attributes: Raw, capacity: Raw) -> bool:
        """Evaluated once for each distinct description."""
        key = orjson.dumps((driver, attributes, capacity))
        if key not in self._verdicts:
            self._verdicts[key] = self._evaluate(driver, attributes, capacity)
        return self._verdicts[key]

    def _evaluate(self, driver: str, attributes: Raw, capacity: Raw) -> bool:
        values = {
            name: _semver(str(one["version"])) if type(one) is dict and "version" in one else value_of(one)
            for name, one in attributes.items()
        }
        device = {
            "driver": driver,
            "allowMultipleAllocations": False,
            "attributes": self._by_domain(driver, values),
            "capacity": self._by_domain(driver, {k: _quantity(amount_of(v)) for k, v in capacity.items()}),
        }
        try:
            result = self._program.eval(data={"device": device})
        except RuntimeError as error:
            raise ValueError(_plainly(error)) from None
        if result.type() == self._error:
            raise ValueError(_plainly(result.value()))
        if not isinstance(verdict := result.value(), bool):
            raise ValueError("it gives neither true nor false")
        return verdict

    def _by_domain(self, driver: str, values: Raw) -> dict[str, Raw]:
        """In Kubernetes an unknown domain is an empty map."""
        found: dict[str, Raw] = {name: {} for name in self._domains}
        for name, value in values.items():
            domain, _, short = name.rpartition("/")
            found.setdefault(domain or driver, {})[short] = value
        return found
