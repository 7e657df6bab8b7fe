"""Copies to and from a device that do not wait for the work queued on it."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike
from torch import Tensor


def upload(numbers: ArrayLike, device: torch.device, dtype: DTypeLike = np.int64) -> Tensor:
    held = torch.from_numpy(np.ascontiguousarray(numbers, dtype))
    return (held.pin_memory() if device.type == "cuda" else held).to(device, non_blocking=True)


def download(numbers: Tensor) -> Callable[[], list[int]]:
    """Starts the copy. What it returns waits for that alone, and not for anything queued later."""
    held = numbers.to("cpu", non_blocking=True)
    arrival = torch.cuda.current_stream().record_event() if numbers.is_cuda else None

    def read() -> list[int]:
        if arrival is not None:
            arrival.synchronize()
        return held.tolist()

    return read
