"""Where an endpoint is, and how a model's name says that it runs there."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self
from urllib.parse import urlsplit

from anchorscope.errors import InputError, ModelError

_REMOTE_NAME = re.compile(r"(.+)@([\w-]+)")


def has_address(url: str) -> bool:
    """Whether its host and port can be read. The parser's own error would quote part of a password."""
    try:
        parts = urlsplit(url)
        return (
            parts.port != 0 and bool(parts.hostname) and "@" not in parts.path + parts.query + parts.fragment
        )
    except ValueError:
        return False


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}

    url: str = field(repr=False)
    """Up to and with `/v1`."""
    api_key: str | None = field(default=None, repr=False)
    api_key_env: str | None = None
    """The variable that holds the key."""
    served_as: Mapping[str, str] = field(default_factory=dict)
    """The endpoint's own name for a model, where it is not the Hugging Face one."""
    concurrency: int = 16
    samples: int = 16
    """The most to ask for in one request."""
    token_budget: int = 20_000_000
    context_tokens: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False)
    omit: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not re.match(r"https?://\S+$", self.url) or not has_address(self.url):
            raise InputError("An endpoint's url looks like https://host:8000/v1")
        if min(self.concurrency, self.samples, self.token_budget) < 1:
            raise InputError("An endpoint's concurrency, samples and token_budget are at least 1")

    def key(self) -> str:
        if self.api_key_env and not os.environ.get(self.api_key_env):
            # Not named: the key itself is sometimes pasted there.
            raise ModelError("The variable that the endpoint's api_key_env names is not set for the worker.")
        return (os.environ[self.api_key_env] if self.api_key_env else self.api_key or "").strip()


def split_name(name: str | None) -> tuple[str, str | None]:
    """`Qwen/Qwen3-14B@lab` is that model, through the endpoint `lab`."""
    found = _REMOTE_NAME.fullmatch(name or "")
    return (found[1], found[2]) if found else (name or "", None)


def endpoint_of(name: str | None, endpoints: Mapping[str, Endpoint]) -> Endpoint | None:
    if (endpoint := split_name(name)[1]) is None:
        return None
    if endpoint not in endpoints:
        raise InputError(
            f"No endpoint named {endpoint} is set up. There are: {', '.join(endpoints) or 'none'}."
        )
    return endpoints[endpoint]


def is_remote(name: str | None) -> bool:
    return split_name(name)[1] is not None


@dataclass(frozen=True)
class Budget:
    tokens: int | None
    has_endpoint: bool

    @classmethod
    def of(cls, endpoints: Mapping[str, Endpoint], asked: int | None, *names: str | None) -> Self:
        """The least of what was asked for, and what these models' endpoints allow."""
        used = (endpoints.get(split_name(name)[1] or "") for name in names)
        allowed = [asked, *(endpoint.token_budget for endpoint in used if endpoint)]
        return cls(min(filter(None, allowed), default=None), any(map(is_remote, names)))

    def counts(self, model: str | None) -> bool:
        """In a job that uses an endpoint, only the tokens of endpoints count."""
        return is_remote(model) or not self.has_endpoint

    def is_reached(self, spent: int) -> bool:
        return self.tokens is not None and spent >= self.tokens
