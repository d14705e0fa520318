"""The page at `/`, and the example rounds that it offers."""

from functools import cache, partial

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import HTMLResponse

from closeknit.adapters.writers.documents import write_round
from closeknit.api import examples
from closeknit.models import Round
from closeknit.planning.generated import generate
from closeknit.report.html.page import Example, page

_SMALL = Example("two-leaves", "Two leaves", "120 GPUs. Four gangs fit, and greedy starts three.")
_FAMILIES = [
    Example("busy", "A busy cluster", "1,024 GPUs, with gangs that run and gangs that wait."),
    Example("tenants", "Teams with quotas", "1,024 GPUs, with fair shares and preemption."),
    Example("nvl72", "NVL72 racks", "Gangs cut into slices, each inside one NVLink domain."),
    Example("islands", "Mixed machines", "Small gangs on nodes whose NVLink islands differ."),
]
_LARGE = Example("large", "10,240 GPUs", "Five spines of eight leaves.")


def add_page(app: FastAPI) -> None:
    html = page([_SMALL, *_FAMILIES, _LARGE])
    makers = {one.name: partial(generate, one.name, "1k", 1) for one in _FAMILIES}
    makers[_SMALL.name] = partial(Round.parse, examples.ROUND)
    makers[_LARGE.name] = partial(generate, "busy", "10k", 1)

    @cache
    def written(name: str) -> str:
        return write_round(makers[name](), "json")

    @app.api_route("/", methods=["GET", "HEAD"])
    async def front() -> Response:
        return HTMLResponse(html, headers={"Cache-Control": "no-cache"})

    @app.get("/examples/{name}")
    def example(name: str) -> Response:
        """Not async, so that a round is generated off the event loop."""
        if name not in makers:
            raise HTTPException(404)
        return Response(written(name), media_type="application/json")
