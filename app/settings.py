"""Settings, from `ANCHORSCOPE_*` variables and then `settings.toml` in the data folder."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from anchorscope.engine.endpoints.config import Endpoint, has_address
from anchorscope.engine.protocols import Precision
from anchorscope.errors import InputError
from anchorscope.validation import explain

SETTINGS_FILE = "settings.toml"
LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ANCHORSCOPE_", env_ignore_empty=True)

    home: Path = user_data_path("anchorscope")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    lease_seconds: float = Field(60, ge=2)
    log_format: Literal["text", "json"] = "text"
    model: str | None = None
    models: list[str] = []
    endpoints: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Endpoint] = {}
    judge: str | None = None
    precision: Precision | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    allowed_hosts: list[str] = []
    public_url: str | None = None
    published_url: str | None = None
    examples: bool = True

    @property
    def is_exposed(self) -> bool:
        """Whether it is set up to be reached from another machine."""
        return bool(self.public_url or {self.host, *self.allowed_hosts} - {*LOOPBACK})

    @field_validator("public_url")
    @classmethod
    def _origin(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parsed = HttpUrl(url)
        if parsed.path != "/" or parsed.query or parsed.fragment or parsed.username:
            raise ValueError("must be only a scheme and a host, such as https://anchors.lab.example")
        return str(parsed).rstrip("/")

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url and not (url.startswith(("redis://", "rediss://")) and has_address(url)):
            raise ValueError(
                "must look like redis://:PASSWORD@host:6379/0, with any mark in the password escaped"
            )
        return url

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


def load_settings() -> Settings:
    path = Path(os.environ.get("ANCHORSCOPE_HOME") or Settings.model_fields["home"].default)
    path = path.expanduser() / SETTINGS_FILE
    try:
        from_file = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        return Settings(**from_file | Settings().model_dump(exclude_unset=True))
    except ValidationError as error:
        raise InputError(
            f"A setting in {path} or an ANCHORSCOPE_ variable is wrong. {explain(error.errors())}"
        ) from None
    except SettingsError as error:
        raise InputError(
            f'An ANCHORSCOPE_ variable is wrong: {error}. A list is written as ["a", "b"].'
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}.") from None
