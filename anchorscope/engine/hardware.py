"""What this machine runs fast, and how much fits in it."""

import os
import platform
import re
import time
from pathlib import Path

import torch

from anchorscope.engine.linear import pack_linears
from anchorscope.engine.protocols import Precision

CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Each with the free memory that leaves room for a useful batch beside its 16-bit weights.
GPU_MODELS = (
    (44e9, "deepseek-ai/DeepSeek-R1-Distill-Qwen-14B"),
    (22e9, "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B"),
    (5e9, "deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B"),
)
DTYPES: dict[Precision, torch.dtype] = {"float32": torch.float32, "bfloat16": torch.bfloat16}
_CGROUP = Path("/sys/fs/cgroup")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def best_precision(device: torch.device) -> Precision:
    """bfloat16 only where the hardware multiplies it: emulated, it is several times slower.

    Read from the instruction set and not timed, so that one machine always chooses the same.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def default_model(device: torch.device) -> str:
    if device.type != "cuda":
        return CPU_MODEL
    # The card's size and not what is free, which changes once a model is loaded.
    memory = torch.cuda.mem_get_info(device)[1] * 2 / DTYPES[best_precision(device)].itemsize
    return next((name for needed, name in GPU_MODELS if memory >= needed), CPU_MODEL)


def best_batch_rows(device: torch.device, dtype: torch.dtype) -> int:
    """The batch past which matrix products get no faster, and only memory grows."""
    if device.type == "cuda":
        return 512
    return min(256, torch.get_num_threads() * 128 // dtype.itemsize)


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + reusable
    available = _number_in(Path("/proc/meminfo"), r"MemAvailable:\s+(\d+)")
    if available is None:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 2 // 3
    # In a container, /proc/meminfo describes the host.
    if limit := _number_in(_CGROUP / "memory.max", r"(\d+)"):
        used = _number_in(_CGROUP / "memory.stat", r"anon (\d+)") or 0
        return min(available * 1024, limit - used)
    return available * 1024


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = _found_in(Path("/proc/cpuinfo"), r"model name\s*: (.*)") or platform.machine()
    threads = torch.get_num_threads()
    return f"{name}, {threads} thread{'s' * (threads > 1)}"


@torch.inference_mode()
def matrix_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Floating-point operations per second in a full batch's projections."""
    rows, width = best_batch_rows(device, dtype), 4096 if device.type == "cuda" else 1024
    layers = torch.nn.Sequential(torch.nn.Linear(width, width, device=device, dtype=dtype))
    pack_linears(layers)
    inputs = torch.randn(rows, width, device=device, dtype=dtype)
    seconds = []
    for _ in range(8):
        start = time.perf_counter()
        outputs = [layers(inputs) for _ in range(4)]
        outputs[-1][0, 0].item()  # Waits for a GPU.
        seconds.append((time.perf_counter() - start) / len(outputs))
    return 2 * rows * width**2 / min(seconds)


def _found_in(path: Path, pattern: str) -> str | None:
    found = re.search(pattern, path.read_text()) if path.exists() else None
    return found[1] if found else None


def _number_in(path: Path, pattern: str) -> int | None:
    found = _found_in(path, pattern)
    return None if found is None else int(found)
