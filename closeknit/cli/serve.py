import os
import re
from pathlib import Path
from typing import Annotated

from closeknit.cli.flags import Number, Text, Texts, option, refusal, switch

_TOKEN_VARIABLE = "CLOSEKNIT_TOKEN"
_MOST_WORKERS = 8
"""By default. Each takes some 200 MB."""


def serve(
    host: Annotated[str, option("ADDRESS", "Where to listen.")] = "127.0.0.1",
    port: Annotated[int, option("N", "0 takes a free one, and logs it.", min=0, max=65535)] = 8080,
    workers: Annotated[
        Number, option("N", "Searches at once. [default: half the cores, 1 to 8]", min=1, max=256)
    ] = None,
    queue: Annotated[
        Number, option("N", "Requests that may wait. [default: twice the workers, or 8]", min=0)
    ] = None,
    max_time_limit: Annotated[
        str, option("S", "The longest time limit. Each second of it allows an effort of 1,000.")
    ] = "60s",
    max_body: Annotated[
        str, option("SIZE", "The largest body, unzipped. All in hand may have twice that, or 256Mi.")
    ] = "512Mi",
    max_memory: Annotated[
        Text, option("SIZE", "For each worker and search. [default: half of all, and at least 1Gi]")
    ] = None,
    token_file: Annotated[
        Path | None, option("FILE", f"Holds the bearer token. Or set {_TOKEN_VARIABLE}.")
    ] = None,
    no_auth: Annotated[bool, switch("--no-auth", "Listen beyond loopback with no token.")] = False,
    allow_host: Annotated[
        Texts, option("NAME", "A name that callers use, besides localhost and addresses.")
    ] = None,
    tls_cert: Annotated[Path | None, option("FILE", "A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, option("FILE", "Its private key, with no passphrase.")] = None,
) -> None:
    """Answer solve, verify, explain and convert over HTTP. The API docs are at /docs.

    On SIGTERM or Ctrl-C, /readyz and new work get 503, and bodies on their way get 5 s more. The requests in
    hand are answered, and it exits 0, at the latest 15 s after the longest time limit. A second signal ends
    it at once.
    """
    import asyncio

    from closeknit.api.pool.memory import default_limit
    from closeknit.api.settings import RequestLimits, ServiceSettings
    from closeknit.logs import log_as_json
    from closeknit.models.units import parse_duration, parse_quantity
    from closeknit.solver.search.cores import cores

    def amount(flag: str, text: str) -> float:
        try:
            value = parse_duration(text) if flag == "--max-time-limit" else int(parse_quantity(text))
        except ValueError as error:
            raise refusal(str(error), flag) from None
        if not value:
            raise refusal("must be above 0", flag)
        return value

    memory = default_limit() if max_memory is None else int(amount("--max-memory", max_memory))
    body = int(amount("--max-body", max_body))
    limits = RequestLimits(body, amount("--max-time-limit", max_time_limit), memory)
    workers = workers or min(max(1, cores() // 2), _MOST_WORKERS)
    queue = max(8, 2 * workers) if queue is None else queue
    token = _token(token_file)
    settings = ServiceSettings(workers, queue, limits, token, _hosts(allow_host or []), host.lower())
    if no_auth and token:
        raise refusal("there is also a token. Give one or the other.", "--no-auth")
    if (tls_cert is None) != (tls_key is None):
        raise refusal("--tls-cert and --tls-key go together")

    from closeknit.adapters.core.files import load
    from closeknit.api import server

    tls = (tls_cert, tls_key) if tls_cert and tls_key else None
    if tls:
        for path in tls:
            load(path)  # names the one that cannot be read
        server.check_tls(*tls)
    with server.listen(host, port, loopback_only=not (token or no_auth)) as listener:
        log_as_json()
        asyncio.run(server.serve(settings, listener, tls))


def _hosts(allowed: list[str]) -> frozenset[str]:
    from closeknit.models.errors import quoted

    for name in allowed:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?", name, re.ASCII):
            raise refusal(f"{quoted(name)} is not a host's name. Give no scheme, port or *.", "--allow-host")
    return frozenset(name.lower().removesuffix(".") for name in allowed)


def _token(file: Path | None) -> str | None:
    """It is taken out of the environment, which the workers inherit."""
    from closeknit.adapters.core.decode import decode
    from closeknit.adapters.core.files import load
    from closeknit.models import InputError

    token = os.environ.pop(_TOKEN_VARIABLE, None)
    if file is not None:
        token = decode(*load(file)).content
    if token is not None and not re.fullmatch(r"[!-~]+", token := token.strip()):
        cause = "a token is one word of ASCII letters, digits and signs"
        raise InputError(cause, file=str(file or _TOKEN_VARIABLE))
    return token
