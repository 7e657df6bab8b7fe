"""Failures that a person can act on. Each message names the cause and what to do."""

from collections.abc import Iterable


class AnchorscopeError(Exception):
    """The base of every error whose message is written for the user."""


class InputError(AnchorscopeError, ValueError):
    """The request cannot be run as it stands."""


class ModelError(AnchorscopeError):
    """The model cannot be fetched, loaded or run."""


class DiskFullError(AnchorscopeError):
    def __init__(self, folder: object) -> None:
        super().__init__(f"The disk that holds {folder} is full. Free some space, then try again.")


class BudgetError(AnchorscopeError):
    def __init__(self, budget: int) -> None:
        super().__init__(f"It stopped at its budget of {budget:,} tokens, and what it finished is kept.")


def raise_first(errors: Iterable[Exception | None]) -> None:
    if error := next(filter(None, errors), None):
        raise error


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or "out of memory" in str(error) or "allocate memory" in str(error)


def explain_failure(error: Exception) -> str:
    """Words for any error. An unexpected one's own text can hold paths and keys, so it is left out."""
    if isinstance(error, AnchorscopeError):
        return str(error)
    if is_out_of_memory(error):
        return "The machine ran out of memory. Close other programs and resume, or choose a smaller model."
    return f"It hit an unexpected {type(error).__name__}. The worker's log has the details."
