"""The FastAPI application factory."""

import mimetypes
from collections.abc import Iterable

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

import mien
from mien.errors import MienError
from mien.formats import html
from mien.web.http_errors import build_error_response
from mien.web.routes import analyze, export, features, pages, review, review_media, status, stream
from mien.web.security import SecurityMiddleware
from mien.web.service import Service
from mien.web.workspace import Workspace

_API_SUMMARY = "Estimates the emotion that a voice and a face express. These endpoints store nothing."
_TELEMETRY_DISABLED = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


def create_app(
    service: Service,
    workspace: Workspace,
    *,
    review_token: str,
    token: str | None = None,
    hosts: Iterable[str] = (),
) -> FastAPI:
    """Create the application that `mien serve` runs.

    Parameters
    ----------
    service : Service
        Models, limits and thread pools.
    workspace : Workspace
        The stored recordings.
    review_token : str
        Bearer token that the routes under `/v1/review/` require.
    token : str, optional
        Bearer token that the other routes under `/v1/` require.
    hosts : iterable of str
        Accepted `Host` names, in addition to loopback and the server's own address.

    Returns
    -------
    FastAPI
        The ASGI application.
    """
    app = FastAPI(
        title="mien",
        summary=_API_SUMMARY,
        version=mien.__version__,
        docs_url=None,  # FastAPI's own docs load their scripts from a CDN
        redoc_url=None,
        telemetry=_TELEMETRY_DISABLED,  # type: ignore[arg-type]
    )
    app.state.service = service
    app.state.workspace = workspace
    for module in (analyze, features, export, status, stream, review, review_media, pages):
        app.include_router(module.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows may map it to text/plain, which browsers reject
    app.mount("/static", StaticFiles(directory=pages.STATIC_DIRECTORY))
    app.mount("/timeline", StaticFiles(directory=html.STATIC_DIRECTORY))
    app.add_middleware(SecurityMiddleware, hosts=hosts, token=token, review_token=review_token)

    @app.exception_handler(MienError)
    async def handle_user_error(_: Request, error: MienError) -> Response:
        return build_error_response(error)

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        detail = error.errors()[0]
        return JSONResponse({"error": f"{detail['loc'][-1]!a}: {detail['msg']}"}, 400)

    @app.exception_handler(HTTPException)
    async def handle_http_exception(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail.lower()}, error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def handle_internal_error(*_: object) -> Response:
        cause = "internal server error; see the server's standard error for the cause"
        return JSONResponse({"error": cause}, 500, {"Connection": "close"})

    if token:
        app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi()["security"] = [{"token": []}]
    return app
