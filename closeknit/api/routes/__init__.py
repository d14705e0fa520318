"""The routes that run in a worker. A new one is a file here, and a line in this table."""

from typing import Any

from closeknit.api.request.endpoint import Endpoint
from closeknit.api.routes import (
    allocate,
    apply,
    ask,
    convert,
    explain,
    page_files,
    page_questions,
    solve,
    verify,
    whatif,
)

ROUTES: dict[str, Endpoint[Any]] = {
    module.ROUTE.path: module.ROUTE for module in (solve, apply, verify, explain, whatif, convert, allocate)
} | {route.path: route for route in ask.ROUTES}
WITH_THE_PAGES = ROUTES | {module.ROUTE.path: module.ROUTE for module in (page_files, page_questions)}
"""The page's own routes are not public, and may change with any release."""
