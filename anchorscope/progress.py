"""A job's progress counters, and their display on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from anchorscope.formats.table import one_line

ProgressCallback = Callable[[str, float | None, str], None]
"""Takes the activity, the completed fraction (None if unknown), and the figures to show beside it."""

LOG_INTERVAL_SECONDS = 30.0
MIN_RATE_SECONDS = 3.0


class ProgressFigures(Protocol):
    """What `format_progress` reads. `ProgressCounters` and the API's job both provide it."""

    @property
    def progress(self) -> float | None: ...
    @property
    def rollouts_done(self) -> int: ...
    @property
    def rollouts_planned(self) -> int: ...
    @property
    def tokens(self) -> int: ...
    @property
    def tokens_per_second(self) -> float | None: ...
    @property
    def seconds_left(self) -> float | None: ...


@dataclass(kw_only=True)
class ProgressCounters:
    """Writing the trace is timed apart from the methods: it decodes one sequence, and they decode a batch."""

    tokens: int = 0
    """Sampled or sent to endpoints, including `writing_tokens`."""
    writing_tokens: int = 0
    writing_seconds: float = 0.0
    method_seconds: float = 0.0
    cost_done: int = 0
    cost_planned: int = 0
    rollouts_done: int = 0
    rollouts_planned: int = 0

    @property
    def progress(self) -> float | None:
        """The completed fraction of `cost_planned`. None until the methods are planned."""
        return min(1.0, self.cost_done / self.cost_planned) if self.cost_planned else None

    @property
    def tokens_per_second(self) -> float | None:
        """The rate of the current phase. None until that phase has run for `MIN_RATE_SECONDS`."""
        if self.cost_planned:
            token_count, seconds = self.tokens - self.writing_tokens, self.method_seconds
        else:
            token_count, seconds = self.writing_tokens, self.writing_seconds
        return token_count / seconds if token_count and seconds >= MIN_RATE_SECONDS else None

    @property
    def seconds_left(self) -> float | None:
        if not self.progress or self.method_seconds < MIN_RATE_SECONDS:
            return None
        return self.method_seconds * (1 - self.progress) / self.progress


def format_progress(figures: ProgressFigures) -> str:
    """Format the known `figures` as one line, such as "40%, 8 of 20 rollouts, 900 tokens, 12 tokens/s"."""
    parts = []
    if figures.progress is not None:
        parts.append(f"{figures.progress:.0%}")
    if figures.rollouts_planned:
        parts.append(f"{figures.rollouts_done:,} of {figures.rollouts_planned:,} rollouts")
    if figures.tokens:
        parts.append(f"{figures.tokens:,} {'token' if figures.tokens == 1 else 'tokens'}")
    if figures.tokens_per_second:
        parts.append(format_token_rate(figures.tokens_per_second))
    if figures.seconds_left is not None:
        minutes, seconds = divmod(round(figures.seconds_left), 60)
        parts.append(f"about {minutes}:{seconds:02} left")
    return ", ".join(parts)


def format_token_rate(tokens_per_second: float) -> str:
    """Format `tokens_per_second`, with two significant digits below 10, where a large model runs on a CPU."""
    number = f"{tokens_per_second:.2g}" if tokens_per_second < 10 else f"{tokens_per_second:,.0f}"
    return f"{number} tokens/s"


def format_approximate_count(count: int) -> str:
    """Round `count` to two significant digits."""
    return f"{float(f'{count:.2g}'):,.0f}"


def format_duration(seconds: float) -> str:
    """Format `seconds` in seconds, minutes or hours."""
    if seconds < 100:
        return f"{max(2, round(seconds))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6_000 else f"{seconds / 3_600:,.1f} hours"


def ignore_progress(activity: str, fraction: float | None, figures: str) -> None:
    """A `ProgressCallback` that shows nothing."""


@contextmanager
def display_progress(*, enabled: bool = True) -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar on a terminal, and prints lines to a log or a notebook.

    If `enabled` is false, the callback shows nothing.
    """
    console = Console(stderr=True)
    if not enabled:
        yield ignore_progress
    elif not console.is_terminal:
        yield _ProgressLog()
    else:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[figures]}", markup=False),
        )
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=None, figures="")

            def update_bar(activity: str, fraction: float | None, figures: str) -> None:
                bar.update(
                    task,
                    description=one_line(activity),
                    figures=figures,
                    total=None if fraction is None else 1,
                    completed=fraction or 0,
                )

            yield update_bar


class _ProgressLog:
    """Prints each new activity and each tenth of the work, and any change after `LOG_INTERVAL_SECONDS`."""

    def __init__(self) -> None:
        self._logged_stages: set[tuple[str, int]] = set()
        self._last_line = ""
        self._last_logged_at = time.monotonic()

    def __call__(self, activity: str, fraction: float | None, figures: str) -> None:
        activity = one_line(activity)
        line = f"{activity}: {figures}" if figures else activity
        stage = (activity.partition(":")[0], int(10 * (fraction or 0)))
        is_due = line != self._last_line and time.monotonic() - self._last_logged_at >= LOG_INTERVAL_SECONDS
        if is_due or stage not in self._logged_stages:
            self._logged_stages.add(stage)
            self._last_line = line
            self._last_logged_at = time.monotonic()
            print(line, file=sys.stderr, flush=True)
