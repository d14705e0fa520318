"""The routes that run in a worker. A new one is a file here, and a line in this table."""

from typing import Any

from closeknit.api.request.endpoint import Endpoint
from closeknit.api.routes import allocate, convert, explain, solve, verify, whatif

_TABLE: list[Endpoint[Any]] = [
    solve.ROUTE,
    verify.ROUTE,
    explain.ROUTE,
    whatif.ROUTE,
    convert.ROUTE,
    allocate.ROUTE,
]

ROUTES = {route.path: route for route in _TABLE}
