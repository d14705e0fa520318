"""The functions that Kubernetes adds to CEL.

Its own types travel as ASCII bytes. Quantities and versions are tagged and sort as their values do, and
addresses are in their canonical form, so that `==` and `string` need no help.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from itertools import islice, pairwise
from typing import Any
from urllib.parse import SplitResult, parse_qs, quote, urlsplit

import re2

from closeknit.adapters.kubernetes.devices.dra.cel_formats import FORMATS
from closeknit.models.errors import quoted
from closeknit.models.units import parse_quantity, thousandths

MAX_RANGE = 1000

_NUMBER = "(0|[1-9][0-9]{0,17})"
_SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([\w.-]+))?(?:\+[\w.-]+)?", re.ASCII)
_QUIET = re2.Options()
_QUIET.log_errors = False


def quantity(text: object) -> bytes:
    return b"q%024d" % thousandths(parse_quantity(text))


def semver(text: str, normalize: bool = False) -> bytes:
    if normalize:
        parts = [re.sub(r"^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
        text = ".".join([*parts, "0", "0"][:3])
    if not (match := _SEMVER.fullmatch(text)):
        raise ValueError(f"{quoted(text)} is not a semantic version")
    early = (f"0{part:0>18}" if part.isdigit() else f"1{part}" for part in (match[4] or "").split("."))
    release = b"v%018d%018d%018d" % tuple(map(int, match.groups()[:3]))
    return release + (" ".join(early).encode() if match[4] else b"~")


def _compare(one: bytes, other: bytes) -> int:
    if one[:1] != other[:1]:
        raise ValueError("a quantity cannot be compared with a version")
    return (one > other) - (one < other)


def _milli(value: bytes | int) -> int:
    return value * 1000 if isinstance(value, int) else int(value.removeprefix(b"q"))


def _integer(value: bytes) -> int:
    if _milli(value) % 1000:
        raise ValueError("the quantity is not a whole number")
    return _milli(value) // 1000


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode()


def _address(value: str | bytes) -> IPv4Address | IPv6Address:
    address = ip_address(_text(value))
    if isinstance(address, IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise ValueError(f"{address} has a zone, or is an IPv4 address written as IPv6")
    return address


def _ip(value: str | bytes) -> bytes:
    return str(_address(value)).encode()


def _cidr(value: str | bytes) -> bytes:
    address, _, length = _text(value).partition("/")
    if not re.fullmatch(_NUMBER, length) or int(length) > _address(address).max_prefixlen:
        raise ValueError(f"{quoted(_text(value))} is not a CIDR")
    return _ip(address) + f"/{length}".encode()


def _network(value: str | bytes) -> IPv4Network | IPv6Network:
    return ip_network(_cidr(value).decode(), strict=False)


def _contains(outer: bytes, inner: str | bytes) -> bool:
    large, small = _network(outer), _network(inner)
    return small.network_address in large and small.prefixlen >= large.prefixlen


def _is_link_local_multicast(value: bytes) -> bool:
    packed = _address(value).packed
    return packed[:3] == b"\xe0\0\0" if len(packed) == 4 else packed[0] == 0xFF and packed[1] & 0xF == 2


def _is_global_unicast(value: bytes) -> bool:
    """As in Go, a private address is one too."""
    one = _address(value)
    special = one.is_unspecified or one.is_loopback or one.is_multicast or one.is_link_local
    return not special and value != b"255.255.255.255"


def _url(text: str) -> bytes:
    if not FORMATS["uri"](text):
        raise ValueError(f"{quoted(text)} is neither an absolute URL nor an absolute path")
    return text.encode()


def _parts(url: bytes) -> SplitResult:
    return urlsplit(url.decode())


def _host(url: bytes) -> str:
    return _parts(url).netloc.rpartition("@")[2]


def _host_and_port(url: bytes) -> tuple[str, str]:
    host, colon, port = _host(url).rpartition(":")
    return (host.strip("[]"), port) if colon and "]" not in port else (_host(url).strip("[]"), "")


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    found = (match.group() for match in re2.finditer(pattern, text, _QUIET))
    return list(islice(found, most if most >= 0 else None))


def _position(values: list[Any], value: Any, order: int) -> int:
    return next((at for at in range(len(values))[::order] if values[at] == value), -1)


def _range(length: int) -> list[int]:
    if length > MAX_RANGE:
        raise ValueError(f"lists.range is longer than the limit of {MAX_RANGE:,}")
    return list(range(length))


def _parses(parse: Callable[..., object]) -> Callable[..., bool]:
    def parses(*given: Any) -> bool:
        with suppress(ValueError):
            return bool(parse(*given))
        return False

    return parses


def _validate(name: bytes, text: str) -> list[list[str]]:
    return [] if FORMATS[name.decode()](text) else [[f"it is not a valid {name.decode()}"]]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "quantity(string) bytes": quantity,
    "isQuantity(string) bool": _parses(quantity),
    "bytes.compareTo(bytes) int": _compare,
    "bytes.isGreaterThan(bytes) bool": lambda a, b: _compare(a, b) > 0,
    "bytes.isLessThan(bytes) bool": lambda a, b: _compare(a, b) < 0,
    "bytes.isInteger() bool": lambda a: _milli(a) % 1000 == 0,
    "bytes.asInteger() int": _integer,
    "bytes.asApproximateFloat() double": lambda a: _milli(a) / 1000,
    "bytes.sign() int | sign(bytes) int": lambda a: (_milli(a) > 0) - (_milli(a) < 0),
    "bytes.add(bytes) bytes | bytes.add(int) bytes": lambda a, b: b"q%024d" % (_milli(a) + _milli(b)),
    "bytes.sub(bytes) bytes | bytes.sub(int) bytes": lambda a, b: b"q%024d" % (_milli(a) - _milli(b)),
    # Versions
    "semver(string) bytes | semver(string, bool) bytes": semver,
    "isSemver(string) bool | isSemver(string, bool) bool": _parses(semver),
    "bytes.major() int": lambda a: int(a[1:19]),
    "bytes.minor() int": lambda a: int(a[19:37]),
    "bytes.patch() int": lambda a: int(a[37:55]),
    # Regular expressions
    "string.find(string) string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
    "string.findAll(string) list | string.findAll(string, int) list": _find_all,
    # Lists
    "list.isSorted() bool": lambda values: all(a <= b for a, b in pairwise(values)),
    "list.sum() dyn": sum,
    "list.min() dyn": min,
    "list.max() dyn": max,
    "list.indexOf(dyn) int": lambda values, value: _position(values, value, 1),
    "list.lastIndexOf(dyn) int": lambda values, value: _position(values, value, -1),
    "dyn.includes(dyn) bool": lambda own, value: value in own if isinstance(own, list) else own == value,
    "boundedRange(int) list": _range,
    # Addresses
    "ip(string) bytes": _ip,
    "isIP(string) bool": _parses(_ip),
    "ip.isCanonical(string) bool": lambda text: _ip(text).decode() == text,
    "bytes.family() int": lambda a: _address(a).version,
    "bytes.isUnspecified() bool": lambda a: _address(a).is_unspecified,
    "bytes.isLoopback() bool": lambda a: _address(a).is_loopback,
    "bytes.isLinkLocalUnicast() bool": lambda a: _address(a).is_link_local,
    "bytes.isLinkLocalMulticast() bool": _is_link_local_multicast,
    "bytes.isGlobalUnicast() bool": _is_global_unicast,
    "cidr(string) bytes": _cidr,
    "isCIDR(string) bool": _parses(_cidr),
    "bytes.ip() bytes": lambda a: bytes(a.partition(b"/")[0]),
    "bytes.prefixLength() int": lambda a: _network(a).prefixlen,
    "bytes.masked() bytes": lambda a: str(_network(a)).encode(),
    "bytes.containsIP(bytes) bool | bytes.containsIP(string) bool": lambda a, b: _address(b) in _network(a),
    "bytes.containsCIDR(bytes) bool | bytes.containsCIDR(string) bool": _contains,
    # URLs
    "url(string) bytes": _url,
    "isURL(string) bool": FORMATS["uri"],
    "bytes.getScheme() string": lambda a: _parts(a).scheme,
    "bytes.getHost() string": _host,
    "bytes.getHostname() string": lambda a: _host_and_port(a)[0],
    "bytes.getPort() string": lambda a: _host_and_port(a)[1],
    "bytes.getEscapedPath() string": lambda a: quote(_parts(a).path, "/%$&+,:;=@!'()*[]"),
    "bytes.getQuery() map": lambda a: parse_qs(_parts(a).query, keep_blank_values=True),
    # Formats
    **{f"format.{name}() bytes": name.encode for name in FORMATS},
    "format.named(string) list": lambda name: [name.encode()] * (name in FORMATS),
    "bytes.validate(string) list": _validate,
}
"""By signature: `receiver.name(arguments) result`, with ` | ` between overloads."""

OPTIONAL = ("format.named", "validate")
"""These give a list of one value or none, because the binding cannot return an optional."""
