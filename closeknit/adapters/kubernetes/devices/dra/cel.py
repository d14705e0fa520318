"""Evaluate a device selector in Kubernetes' environment for DRA."""

import math
import re
from collections import defaultdict
from functools import cache
from typing import Any

import orjson

from closeknit.adapters.kubernetes.devices.dra import cel_functions
from closeknit.adapters.kubernetes.devices.dra.cel_functions import quantity, semver
from closeknit.adapters.kubernetes.devices.dra.devices import amount_of, value_of
from closeknit.adapters.kubernetes.objects.fields import Raw

MAX_LENGTH = 10 * 1024
"""As in Kubernetes."""
MAX_GROWTH = 20_000
"""How many times over an expression may copy its own values."""

_NAME = re.compile(r"\w+")
_STRING = re.compile(r"""'([^'\\]*)'|"([^"\\]*)\"""")
_KEY = r"""\[\??\s*(?:'[^'\\]*'|"[^"\\]*")\s*\]"""
_PLAIN_ACCESS = re.compile(
    rf"device\.(?:driver\b|allowMultipleAllocations\b|(?:attributes|capacity){_KEY}(?:\.\??\w+\b(?!\s*\()|{_KEY}))"
)
_DOMAIN = re.compile(r"""(?:attributes|capacity)\[\s*['"]([^'"]*)""")
_BOUND = re.compile(r"\b(?:(?:bind|map|optMap|optFlatMap)\s*\(|transform\w+\s*\(\s*\w+\s*,)\s*(\w+)")
_WIDENING = re.compile(r"\b(?:replace|join|format|flatten)\s*\(")
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\b((?:format\.|lists\.)?\w+)\s*\(|[()]""")
_SIGNATURE = re.compile(r"(?:(bytes|string|list|dyn)\.)?([\w.]+)\((.*)\) (\w+)")
_EXTENSIONS = ("strings", "bindings", "optional", "lists", "sets", "two-var-comprehensions")


@cache
def _library() -> tuple[Any, Any]:
    from cel_expr_python import cel  # only DRA pays for this import

    kind, overloads = cel.Type, defaultdict(list)
    for signatures, function in cel_functions.FUNCTIONS.items():
        for signature in signatures.split(" | "):
            ((receiver, name, arguments, result),) = _SIGNATURE.findall(signature)
            types = _NAME.findall(f"{result} {receiver} {arguments}")
            gives, *takes = (getattr(kind, one.upper()) for one in types)
            overloads[name].append(cel.Overload(signature, gives, takes, bool(receiver), function))
    own = cel.CelExtension("kubernetes", [cel.FunctionDecl(*entry) for entry in overloads.items()])
    bundled = {"name": "dra", "extensions": [{"name": name} for name in _EXTENSIONS]}
    config = cel.NewEnvConfigFromYaml(orjson.dumps(bundled).decode())
    variables = {"device": kind.Map(kind.STRING, kind.DYN)}
    return cel.NewEnv(config=config, variables=variables, extensions=[own]), kind.ERROR


def _rewritten(text: str) -> str:
    """With the calls that the binding cannot make as Kubernetes does."""
    calls: list[str | None] = []

    def token(match: re.Match[str]) -> str:
        if match[0] == ")":
            return ")[?0]" if calls and calls.pop() in cel_functions.OPTIONAL else ")"
        if match[0].endswith("("):
            calls.append(match[1])
        return "boundedRange(" if match[1] == "lists.range" else match[0]

    return _TOKEN.sub(token, text)


def _value(attribute: Any) -> Any:
    if type(attribute) is dict and "versions" in attribute:
        return [semver(str(one)) for one in attribute["versions"]]
    is_version = type(attribute) is dict and "version" in attribute
    return semver(str(attribute["version"])) if is_version else value_of(attribute)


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
        widest = max(widest, cel_functions.MAX_RANGE) if "range" in words else widest
        if math.prod(copies) * widest ** len(_WIDENING.findall(text)) > MAX_GROWTH:
            raise ValueError("it could build values too large to evaluate")
        environment, self._error = _library()
        try:
            self._program = environment.compile(_rewritten(text))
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
        values = {name: _value(one) for name, one in attributes.items()}
        device = {
            "driver": driver,
            "allowMultipleAllocations": False,
            "attributes": self._by_domain(driver, values),
            "capacity": self._by_domain(driver, {k: quantity(amount_of(v)) for k, v in capacity.items()}),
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
