"""Who may call."""

import base64
import hmac
import socket
from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from closeknit.api.messages import Reply
from closeknit.api.problems import refusal
from closeknit.api.settings import ServiceSettings
from closeknit.models.errors import quoted

PROBES = ("/healthz", "/readyz")


def denial(settings: ServiceSettings, path: str, headers: Mapping[str, str]) -> Reply | None:
    if settings.token is None:
        return _foreign_host(settings, headers) or _foreign_origin(settings, headers)
    if path in PROBES:
        return None
    if refused := _wrong_token(settings.token, headers):
        return refused
    # A browser adds a password that it remembers to any page's request, but never a bearer token.
    is_bearer = headers.get("authorization", "").lower().startswith("bearer")
    return None if is_bearer else _foreign_origin(settings, headers)


def _foreign_host(settings: ServiceSettings, headers: Mapping[str, str]) -> Reply | None:
    """A web page can point a name of its own at us (DNS rebinding). It cannot do so with an address."""
    host = headers.get("host", "localhost")
    name = _name_in(f"//{host}")
    ours = {"localhost", socket.gethostname().lower(), settings.host, *settings.hosts}
    if name in ours or _is_address(name):
        return None
    return refusal(403, f"the Host {quoted(host)} is not this service's. If it is, give --allow-host.")


def _foreign_origin(settings: ServiceSettings, headers: Mapping[str, str]) -> Reply | None:
    """A proxy may rewrite Host, so the browser's own word for "same origin" counts too."""
    origin = headers.get("origin")
    if origin is None or headers.get("sec-fetch-site") == "same-origin":
        return None
    if origin.partition("://")[2] == headers.get("host") or _name_in(origin) in settings.hosts:
        return None
    detail = f"a page at {quoted(origin)} may not call this service. If it may, give --allow-host."
    return refusal(403, detail)


def _name_in(url: str) -> str:
    """Its host, in lower case. Empty if it has none."""
    try:
        return (urlsplit(url).hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _wrong_token(token: str, headers: Mapping[str, str]) -> Reply | None:
    """A browser cannot be asked for a bearer token, so it is asked for the token as a password."""
    if hmac.compare_digest(_offered(headers.get("authorization", "")), token.encode()):
        return None
    scheme = "Basic" if "text/html" in headers.get("accept", "") else "Bearer"
    challenge = {"WWW-Authenticate": f'{scheme} realm="closeknit"'}
    wrong = "the token is wrong: " * ("authorization" in headers)
    return refusal(401, f"{wrong}send the service's token, as Authorization: Bearer TOKEN", **challenge)


def _offered(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""
