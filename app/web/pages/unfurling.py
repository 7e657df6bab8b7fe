"""What a chat or a feed shows of a link."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import Request

from app.web.dependencies import absolute


@dataclass(frozen=True)
class Unfurled:
    title: str
    description: str
    image: str | None = None
    is_public: bool = False


def card_address(request: Request, trace_id: str, revision: int | None, settings: Mapping[str, str]) -> str:
    view = urlencode({name: settings[name] for name in ("s", "reward", "zoom") if settings.get(name)})
    query = {"format": "png", "figure": "card", "revision": revision, "view": view}
    return absolute(
        request, f"/api/v1/traces/{trace_id}/export?{urlencode({k: v for k, v in query.items() if v})}"
    )
