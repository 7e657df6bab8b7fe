"""`anchorscope worker`"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from anchorscope.engine.endpoints.config import endpoint_of
from anchorscope.errors import AnchorscopeError, InputError
from anchorscope.methods import METHODS
from app.settings import load_settings
from app.shipped.stocking import open_library
from app.store import workers
from app.supervisor import in_background, supervise


def run_workers(models: Sequence[str], methods: Sequence[str], gpus: Sequence[str] | None) -> None:
    settings = load_settings()
    if unknown := [name for name in methods if name not in METHODS]:
        raise InputError(f"There is no method {unknown[0]}. Choose from {', '.join(METHODS)}.")
    for name in models:
        endpoint_of(name, settings.endpoints)
    open_library(settings).engine.dispose()  # A wrong URL is named once, here.
    arguments = [*(f"--model={name}" for name in models), *(f"--method={name}" for name in methods)]
    ending, failed = threading.Event(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.set())

    def cannot_start() -> None:
        failed.set()
        ending.set()

    cards, run = _gpus() if gpus is None else gpus, secrets.token_hex(2)
    with ExitStack() as children:
        for place, card in enumerate(cards or [""]):
            # A process that replaces one that died has its name, and so frees its units at once.
            name = f"--name={socket.gethostname()}-{run}-{f'gpu{place}' if card else 'cpu'}"
            variables = {"CUDA_VISIBLE_DEVICES": card}
            children.enter_context(
                in_background(partial(supervise, [name, *arguments], variables, cannot_start))
            )
        ending.wait()
    if failed.is_set():
        raise AnchorscopeError("A worker keeps stopping as it starts. The cause is above.")


def _gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [card for card in visible.replace(",", " ").split() if card != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"],
        capture_output=True,
        text=True,
        check=False,
    )
    return listing.stdout.split() if listing.returncode == 0 else []


def check_workers() -> None:
    with open_library().read() as session:
        here = [
            row.name for row in workers.alive(session) if row.name.rsplit("-", 2)[0] == socket.gethostname()
        ]
    print("\n".join(here) or "No worker of this machine is alive.")
    sys.exit(not here)
