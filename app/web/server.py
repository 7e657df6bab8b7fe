"""Put the site together."""

from threading import Event

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from anchorscope import __version__
from anchorscope.errors import AnchorscopeError, DiskFullError
from anchorscope.resources import STATIC, built
from anchorscope.validation import explain
from app.settings import Settings
from app.store import keys
from app.store.access import ForbiddenError, NeedsKeyError, OverLimitError
from app.store.database import ConflictError, Database, NotFoundError, UnavailableError
from app.web import api, monitoring, pages
from app.web.guards import Guards
from app.web.rendering import render

_STATUS: dict[type[Exception], int] = {
    NeedsKeyError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    OverLimitError: 429,
    UnavailableError: 503,
    DiskFullError: 507,
}


class _HashedFiles(StaticFiles):
    """A built file's name changes with its content, so a browser need never ask for it twice."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "public, max-age=31536000, immutable"
        return response


def create_api() -> FastAPI:
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(
        title="Anchorscope",
        version=__version__,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(api.router)
    for kind in (AnchorscopeError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    return app


def create_app(settings: Settings, database: Database) -> FastAPI:
    built(STATIC / "manifest.json")
    app = create_api()
    app.state.database, app.state.settings, app.state.wants_runner = database, settings, Event()
    with database.read() as session:
        app.state.is_shared = keys.is_shared(session, settings)
    app.include_router(pages.router)
    app.include_router(monitoring.router)
    app.add_route("/docs", lambda _: RedirectResponse("/api/v1/docs"), include_in_schema=False)
    app.mount("/static", _HashedFiles(directory=STATIC))
    app.add_middleware(GZipMiddleware, compresslevel=5)
    app.add_middleware(monitoring.Timing)
    app.add_middleware(Guards, settings=settings, is_shared=app.state.is_shared)
    return app


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        status, message = 422, explain(error.errors()[:5])
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        status, message = _STATUS.get(type(error), 422), str(error)
    # A page's frame needs the database too.
    if status == 503 or request.url.path.startswith(("/api/", "/static/", "/metrics")):
        headers = {"www-authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
        return JSONResponse({"detail": message}, status, headers)
    return render(request, "error.html", status, message=message)
