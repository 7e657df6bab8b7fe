"""A real `anchorscope serve` on a free port, for benchmarks and tests."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import psutil

COMMAND = str(Path(sys.executable).with_name("anchorscope"))


@dataclass(frozen=True)
class Site:
    url: str
    api: httpx2.Client
    process: psutil.Process

    @property
    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def finish(self, job: Any) -> Any:
        while job["state"] in ("queued", "running"):
            time.sleep(0.25)
            job = self.api.get(f"/jobs/{job['id']}").json()
        if job["error"]:
            raise RuntimeError(job["error"])
        return job


def variables_for(home: Path, **settings: str) -> dict[str, str]:
    chosen = {"home": str(home), "examples": "false", **settings}
    return {f"ANCHORSCOPE_{name.upper()}": value for name, value in chosen.items()}


@contextmanager
def serving(home: Path, command: str = COMMAND, cwd: Path | None = None, **settings: str) -> Iterator[Site]:
    with subprocess.Popen(
        [command, "serve", "--port", settings.get("port", "0")],
        env=os.environ | variables_for(home, **settings),
        cwd=cwd,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            assert server.stdout is not None
            address = re.search(r"http://[^/]+", server.stdout.readline())
            if address is None:
                raise RuntimeError("The server did not start.")
            with httpx2.Client(base_url=f"{address[0]}/api/v1", timeout=60, trust_env=False) as api:
                yield Site(address[0], api, psutil.Process(server.pid))
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            server.kill()
