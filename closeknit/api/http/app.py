"""The FastAPI application."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from closeknit.api.http.access import PROBES
from closeknit.api.http.connections import Listener
from closeknit.api.http.in_flight import InFlight
from closeknit.api.http.metrics import ServiceMetrics
from closeknit.api.http.middleware import RequestMiddleware
from closeknit.api.http.openapi import description
from closeknit.api.http.page import add_page
from closeknit.api.http.receiving import BodyReceiver, response
from closeknit.api.messages import Reply
from closeknit.api.pool.dispatch import WorkerPool
from closeknit.api.problems import refusal
from closeknit.api.request.endpoint import Endpoint
from closeknit.api.routes import ROUTES, WITH_THE_PAGES
from closeknit.api.settings import ServiceSettings

_OK = Reply(b'{"status": "ok"}\n')


def application(
    settings: ServiceSettings, pool: WorkerPool, in_flight: InFlight, listener: Listener
) -> FastAPI:
    app = FastAPIOffline(title="closeknit", redoc_url=None, static_url="/docs/assets", redirect_slashes=False)
    app.openapi = lambda: described  # type: ignore[method-assign]
    described = description(ROUTES.values(), guarded=settings.token is not None)
    intake, metrics = BodyReceiver(pool, settings.limits, in_flight), ServiceMetrics(pool)

    def add_route(route: Endpoint[Any]) -> None:
        @app.post(route.path)
        async def post(request: Request) -> Response:
            answer = await intake.answer(route, request)
            if answer.quality:
                metrics.note_plan(answer.quality)
                request.state.logged["plan"] = answer.quality.status
            return response(answer)

    for route in WITH_THE_PAGES.values():
        add_route(route)
    add_page(app)

    @app.api_route("/healthz", methods=["GET", "HEAD"])
    async def healthz() -> Response:
        return response(_OK)

    @app.api_route("/readyz", methods=["GET", "HEAD"])
    async def readyz() -> Response:
        if in_flight.draining:
            return response(refusal(503, "the service is shutting down"))
        return response(_OK if pool.workers.loaded else refusal(503, "the workers are starting"))

    @app.get("/metrics")
    async def scrape() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        detail = f"{error.detail.lower()}. /docs lists the routes."
        return response(refusal(error.status_code, detail, **error.headers or {}))

    measured = {*WITH_THE_PAGES, *PROBES, "/metrics", "/"}
    app.add_middleware(RequestMiddleware, settings, listener, in_flight, metrics, measured)
    return app
