"""Check what a person gives, and put what is wrong with it into words."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import AfterValidator, ValidationError

from anchorscope.errors import InputError


def plain_text(limit: int, *, trim: bool = True) -> AfterValidator:
    def check(text: str | None) -> str | None:
        if text is None or not text.strip():
            return None
        if len(text) > limit:
            raise ValueError(f"has {len(text):,} characters, and the limit is {limit:,}. Shorten it")
        if "\0" in text:
            raise ValueError("holds NUL characters, so it is not plain text. Save it as UTF-8")
        text.encode()  # Refuses a lone surrogate.
        text = text.replace("\r\n", "\n").removeprefix("\ufeff")
        return text.strip() if trim else text

    return AfterValidator(check)


def without_nul(text: str) -> str:
    """A model can write NUL, which `plain_text` and Postgres refuse."""
    return text.replace("\0", "\ufffd")


def validated[Model](kind: Callable[..., Model], **fields: Any) -> Model:
    try:
        return kind(**fields)
    except ValidationError as error:
        raise InputError(explain(error.errors()[:5])) from None


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings as sentences, without the input, which can be huge."""
    sentences = []
    for problem in problems:
        names = [part for part in problem["loc"] if isinstance(part, str) and part != "body"]
        field, message = names[-1][:80] if names else "", problem["msg"].rstrip(".")
        message = message.removeprefix("Value error, ")
        subject = f"The {field} " if message[:1].islower() else f"{field}: "
        sentences.append(f"{subject if field else ''}{message}.")
    return " ".join(sentences)
