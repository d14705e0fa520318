"""The routes that run in a worker. A new one is a file here, and a line in this table."""

from typing import Any

from closeknit.api.request.endpoint import Endpoint
from closeknit.api.routes import allocate, ask, convert, explain, solve, verify, whatif

ROUTES: dict[str, Endpoint[Any]] = {
    module.ROUTE.path: module.ROUTE for module in (solve, verify, explain, whatif, convert, allocate)
} | {route.path: route for route in ask.ROUTES}
