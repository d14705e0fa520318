"""Who may call."""

import base64
import hmac
from collections.abc import Mapping

from closeknit.api.messages import Answer
from closeknit.api.problems import refusal

PROBES = ("/healthz", "/readyz")


def denial(token: str | None, path: str, headers: Mapping[str, str]) -> Answer | None:
    """A browser cannot be asked for a bearer token, so it is asked for the token as a password."""
    if token is None or path in PROBES:
        return None
    if hmac.compare_digest(_offered(headers.get("authorization", "")), token.encode()):
        return None
    scheme = "Basic" if "text/html" in headers.get("accept", "") else "Bearer"
    challenge = {"WWW-Authenticate": f'{scheme} realm="closeknit"'}
    return refusal(401, "send the service's token, as Authorization: Bearer TOKEN", **challenge)


def _offered(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""
