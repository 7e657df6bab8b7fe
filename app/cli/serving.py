"""`anchorscope serve`"""

import socket
import sys

import uvicorn

from anchorscope.errors import AnchorscopeError
from app.logs import start_logging
from app.settings import load_settings
from app.shipped.stocking import open_library
from app.store import keys
from app.studies.advancing import running_studies
from app.supervisor import running_jobs
from app.web.server import create_app


def serve_site(host: str | None, port: int | None) -> None:
    settings = load_settings()
    settings.host, settings.port = host or settings.host, settings.port if port is None else port
    start_logging(settings)
    database = open_library(settings)
    app = create_app(settings, database)
    is_ipv6 = ":" in settings.host
    try:
        listener = socket.create_server(
            (settings.host, settings.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise AnchorscopeError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Try another --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    address = f"[{settings.host}]" if is_ipv6 else settings.host
    print(
        f"Anchorscope is at http://{address}:{listener.getsockname()[1]}/ (library: {database.place})",
        flush=True,
    )
    if app.state.is_shared:
        with database.read() as session:
            advice = "" if keys.any_live(session) else " Make one: anchorscope keys create NAME --operator"
        print(f"It is shared: visitors see what is public, and writing needs a key.{advice}", file=sys.stderr)
    with running_jobs(database, wanted=app.state.wants_runner), running_studies(database, settings):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", log_config=None)).run([listener])
