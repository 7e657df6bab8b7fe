"""Time and memory of a piece of work."""

import ctypes
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

_STATUS = Path("/proc/self/status")


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_own_process[Result](work: Callable[[], Result]) -> Result:
    """So that its memory and threads are its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work).result()


def reset_peak_bytes() -> None:
    if _STATUS.exists():
        ctypes.CDLL(None).malloc_trim(0)  # Or memory that was freed would be used again unseen.
        Path("/proc/self/clear_refs").write_text("5")


def peak_bytes() -> int | None:
    """The most that this process has held. None where that cannot be read."""
    return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", _STATUS.read_text())[0]) if _STATUS.exists() else None
