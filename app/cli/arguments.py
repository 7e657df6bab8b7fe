"""Turn what was typed into the fields of a request or a plan."""

import json
from pathlib import Path
from typing import Any, get_args

from anchorscope import limits
from anchorscope.engine.endpoints.config import split_name
from anchorscope.errors import InputError
from anchorscope.strategies import Strategy


def model_name(name: str) -> str:
    """A folder's full path, since the job may run in a server that was started elsewhere."""
    model, endpoint = split_name(name)
    folder = Path(model).expanduser()
    return "@".join(filter(None, [str(folder.absolute()), endpoint])) if folder.is_dir() else name


def names_in(listed: str | None) -> list[str] | None:
    return [name.strip() for name in listed.split(",")] if listed else None


def read_trace(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limits.TRACE_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if len(text) > limits.TRACE_CHARACTERS:
        raise InputError(f"{path} is over the limit of {limits.TRACE_CHARACTERS:,} characters. Shorten it.")
    if not text.strip():
        raise InputError(f"{path} is empty. Give a file that holds the model's response.")
    return text


def rubric_of(
    name: str | None, pattern: str | None, question: str | None, *, with_thinking: bool
) -> dict[str, Any] | None:
    if name is None and pattern is None and question is None:
        return None
    return {
        "name": name or "the behaviour",
        "pattern": pattern,
        "question": question,
        "with_thinking": with_thinking,
    }


def anchoring_of(strength: float | None, anchor: str | None) -> dict[str, Any] | None:
    return {
        name: value for name, value in (("strength", strength), ("anchor", anchor)) if value is not None
    } or None


def conditions_of(
    models: list[str], written: list[str], strategies: list[str]
) -> list[dict[str, Any]] | None:
    """One model serves every condition that names none. Several are each a condition."""
    try:
        conditions = [dict(json.loads(text)) for text in written]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"""A condition is JSON, such as '{{"name": "hot", "temperature": 1}}': {error}."""
        ) from None
    named = [
        {"name": name, "strategy": name}
        for name in (get_args(Strategy) if strategies == ["all"] else strategies)
    ]
    if len(models) > 1:
        crossed = (
            one | {"name": ", ".join(filter(None, [one.get("name"), model[-56:]])), "model": model}
            for model in models
            for one in named or [{}]
        )
        return _with_paths([*crossed, *conditions])
    conditions = [*named, *conditions]
    if models:
        conditions = [{"model": models[0]} | condition for condition in conditions or [{}]]
    return _with_paths(conditions)


def _with_paths(conditions: list[dict[str, Any]]) -> list[dict[str, Any]] | None:
    return [c | {"model": model_name(str(c["model"]))} if c.get("model") else c for c in conditions] or None
