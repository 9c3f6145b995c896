"""Defines the routes besides admission's, and the OpenAPI description of all."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from webhook import __version__
from webhook.report.model import Format
from webhook.server import openapi
from webhook.server.service import DRY_RUN, Reply, Service, refusal


def build(service: Service, *, reviews: bool, dry_run: bool, metrics: bool) -> FastAPI:
    app = FastAPI(title="hwadmit", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(_request: Request, failure: RequestValidationError) -> Response:
        """Answers 400, since FastAPI's 422 here means that the manifests were refused."""
        problems = (f"`{problem['loc'][-1]}`: {problem['msg']}" for problem in failure.errors())
        return _response(refusal(400, "; ".join(problems)))

    @app.exception_handler(HTTPException)
    async def no_such_route(_request: Request, failure: HTTPException) -> Response:
        return _response(refusal(failure.status_code, failure.detail), dict(failure.headers or {}))

    @app.get("/healthz", summary="The process answers", response_class=Response)
    async def healthz() -> Response:
        return Response("ok\n", media_type="text/plain")

    @app.get("/readyz", summary="It can give verdicts", response_class=Response, responses={503: {}})
    async def readyz() -> Response:
        obstacle = service.unreadiness()
        return Response(f"{obstacle or 'ok'}\n", 503 if obstacle else 200, media_type="text/plain")

    if metrics:

        @app.get("/metrics", summary="Prometheus metrics", response_class=Response)
        async def prometheus() -> Response:
            return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    if dry_run:

        @app.post(DRY_RUN, summary="Judge manifests or a bare config")
        async def judge(
            request: Request, format: Format = Format.JSON, strict: bool = False, repository: bool = False
        ) -> Response:
            content_type = request.headers.get("content-type", "")
            return _response(await service.dry_run(await request.body(), content_type, format, strict, repository))

    openapi.complete(app.openapi(), reviews)
    return app


def _response(reply: Reply, headers: dict[str, str] | None = None) -> Response:
    retry = {"retry-after": "1"} if reply.status == 503 else None
    return Response(reply.body, reply.status, headers or retry, reply.media_type)
