"""A copy of the sources that a wheel is built from."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def copy_build_context(destination):
    """Copy what .dockerignore admits. A build rewrites frontend/static, which parallel tests are serving."""
    destination.mkdir()
    ignore = shutil.ignore_patterns("node_modules", "static", "__pycache__")
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, destination / name, ignore=ignore)
        else:
            shutil.copy(ROOT / name, destination)
    return destination
