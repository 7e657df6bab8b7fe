"""Requests that are tried again until they give a whole answer. No error from here holds the key."""

import asyncio
import logging
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx2

from anchorscope.engine.endpoints.config import Endpoint, split_name
from anchorscope.errors import ModelError

_log = logging.getLogger(__name__)
logging.getLogger("httpx2").setLevel(logging.WARNING)  # It logs addresses, which can hold a key.

ATTEMPTS = 10
FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60
_LONGEST_ASKED_PAUSE_SECONDS = 3_600
CHARACTERS_PER_TOKEN = 3
_TIMEOUT = httpx2.Timeout(1_800, connect=15)  # A long rollout is one answer.
_ENDED = ("stop", "eos", "eos_token", "stop_sequence", "length")


Waste = Callable[[int], None]
"""Is told of tokens that were most likely paid for, and gave nothing."""


class RefusedError(ModelError):
    """The endpoint will not take this request, though it may take others."""


class _PassingError(Exception):
    """Worth another try."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


@dataclass(frozen=True)
class Choice:
    text: str
    cut_off: bool


@dataclass(frozen=True)
class Answer:
    choices: list[Choice]
    """Those that ended properly."""
    given: int
    prompt_tokens: int | None
    total_tokens: int | None


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """In a thread of its own, since a notebook already runs one; and so that a request can be cancelled."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class Client:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        model, self.name = split_name(name)
        self.endpoint, self._key = endpoint, endpoint.key()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"The key of the endpoint {self.name} holds characters that no key has.")
        self._model = endpoint.served_as.get(model, model)
        self._http = httpx2.AsyncClient(
            base_url=endpoint.url,
            headers={"authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=_TIMEOUT,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=endpoint.concurrency),
        )
        self._resume_at = 0.0

    def post(
        self, path: str, fields: dict[str, Any], attempts: int | None = None, on_waste: Waste = lambda _: None
    ) -> Future[Answer]:
        body = {"model": self._model, "stream": False, **fields, **self.endpoint.extra}
        sent = {name: value for name, value in body.items() if name not in self.endpoint.omit}
        return asyncio.run_coroutine_threadsafe(
            self._persist(path, sent, attempts or ATTEMPTS, on_waste), _event_loop()
        )

    async def _persist(self, path: str, body: dict[str, Any], attempts: int, on_waste: Waste) -> Answer:
        for attempt in range(attempts):
            while (held := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(held)
            try:
                return await self._ask(path, body, on_waste)
            except _PassingError as error:
                cause, wait = str(error), error.wait
            if attempt + 1 == attempts or (wait or 0) > _LONGEST_ASKED_PAUSE_SECONDS:
                break
            _log.warning("The endpoint %s gave %s; trying again", self.name, cause)
            if wait is not None:  # A limit is on the account, so every request waits.
                self._resume_at = max(self._resume_at, time.monotonic() + wait)
            await asyncio.sleep(
                min(FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1)
            )
        raise ModelError(f"The endpoint {self.name} keeps giving {cause}. Retry the job once it is back.")

    async def _ask(self, path: str, body: dict[str, Any], on_waste: Waste) -> Answer:
        try:
            response = await self._http.post(path, json=body)
        except httpx2.HTTPError as error:
            raise _PassingError(f"no answer ({type(error).__name__})") from None
        content: Any = None
        with suppress(ValueError):
            content = response.json()
        content = content if isinstance(content, dict) else {}
        if not response.is_success or content.get("error"):
            raise self._fault(response, content)
        try:
            usage, given = content.get("usage") or {}, content["choices"]
            counts = (usage.get(name) for name in ("prompt_tokens", "total_tokens"))
            prompt, total = (count if isinstance(count, int) and count > 0 else None for count in counts)
            read = [self._choice(choice) for choice in given]
            lost = sum(
                len(choice.get("text") or "") for choice, kept in zip(given, read, strict=True) if not kept
            )
        except KeyError, TypeError, AttributeError:
            raise _PassingError("an answer that is not a completion") from None
        on_waste(lost // CHARACTERS_PER_TOKEN + (0 if any(read) else prompt or 0))
        if not any(read):
            raise _PassingError("an answer with no whole completion")
        return Answer(list(filter(None, read)), len(given), prompt, total)

    def _choice(self, choice: dict[str, Any]) -> Choice | None:
        reason = choice.get("finish_reason")
        if "message" in choice and reason == "content_filter":
            return Choice("", cut_off=True)
        if reason not in _ENDED or choice.get("error"):
            return None
        text = choice["message"].get("content") or "" if "message" in choice else choice["text"]
        return Choice(self._without_key(text.encode(errors="replace").decode()), reason == "length")

    def _fault(self, response: httpx2.Response, content: dict[str, Any]) -> Exception:
        inner = content.get("error") or content.get("detail") or content
        details = inner if isinstance(inner, dict) else {"message": inner}
        status = response.status_code
        if response.is_success:  # Some hosts put the real status inside.
            status = code if isinstance(code := details.get("code"), int) and code >= 400 else 502
        if status in (401, 403):  # Its own words often quote part of the key.
            return ModelError(
                f"The endpoint {self.name} refused its key ({status}). Check the key, then retry."
            )
        if status == 402:
            return ModelError(f"The endpoint {self.name} has no credit left (402). Add some, then retry.")
        said = f"status {status}" + (
            f": {self._quoted(details['message'])}" if details.get("message") else ""
        )
        if status in (408, 409, 425, 429) or status >= 500:
            return _PassingError(said, _asked_pause(response.headers))
        if status in (400, 413, 422):
            return RefusedError(f"The endpoint {self.name} refused a request, with {said}.")
        return ModelError(f"The endpoint {self.name} gave {said}. Check its url, and the model's name there.")

    def _quoted(self, text: object) -> str:
        return f"“{' '.join(self._without_key(str(text)).split())[:200]}”"

    def _without_key(self, text: str) -> str:
        # A stand-in such as "none", for a server that wants no key, is an ordinary word.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _asked_pause(headers: httpx2.Headers) -> float | None:
    """Hosts give seconds, a date, or a moment in seconds or milliseconds since the epoch."""
    for name in ("retry-after", "x-ratelimit-reset"):
        with suppress(KeyError, ValueError):
            value = headers[name].removesuffix("s")
            number = parsedate_to_datetime(value).timestamp() if "," in value else float(value)
            moment = number / 1000 if number > 1e12 else number
            return max(0.0, moment - time.time() if moment > 1e9 else moment)
    return None
