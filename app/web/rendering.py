"""Templates, and the built files that they link."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic_core import to_json

from anchorscope.resources import STATIC
from anchorscope.templates import fill
from app.web.api.session import visitor_of


@cache
def _manifest() -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((STATIC / "manifest.json").read_bytes())
    return manifest


def _imported(chunk: dict[str, Any]) -> Iterator[str]:
    for name in chunk.get("imports", ()):
        yield from _imported(_manifest()[name])
        yield name


def _assets(source: str) -> dict[str, Any]:
    """The built files for one entry of the frontend."""
    entry = _manifest()[f"src/{source}"]
    imports = [_manifest()[name] for name in dict.fromkeys(_imported(entry))]
    return {
        "file": f"/static/{entry['file']}",
        "imports": [f"/static/{chunk['file']}" for chunk in imports],
        "styles": [f"/static/{style}" for chunk in (*imports, entry) for style in chunk.get("css", ())],
    }


def page_data(**values: Any) -> Markup:
    """JSON that is safe inside a script element. A value given as bytes is JSON already."""
    members = (
        b'"%s":%s' % (k.encode(), v if isinstance(v, bytes) else to_json(v)) for k, v in values.items()
    )
    return Markup((b"{" + b",".join(members) + b"}").decode().replace("<", "\\u003c"))


def render(request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
    visitor = visitor_of(request)
    frame = {"visitor": visitor, "visitor_data": page_data(**dict(visitor)), "request": request}
    return HTMLResponse(fill(template, assets=_assets, **frame, **context), status)
