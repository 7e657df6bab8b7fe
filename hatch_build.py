"""Builds the frontend into the wheel."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = ("frontend/templates", "frontend/static", "migrations/env.py", "migrations/versions")


class FrontendHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # A checkout is served in place, and `make` builds it.
            return
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError(
                "Building Anchorscope needs Node.js 26 or newer, with npm, for its frontend. "
                "Install it, or install a built wheel, which needs no Node."
            )
        frontend = Path(self.root, "frontend")
        if not (frontend / "node_modules").is_dir():
            subprocess.run([npm, "ci"], cwd=frontend, check=True)
        subprocess.run([npm, "run", "build"], cwd=frontend, check=True)
        build_data["force_include"] |= {path: f"anchorscope/bundled/{path}" for path in BUNDLED}
