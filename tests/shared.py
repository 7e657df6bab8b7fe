"""Outside data lives in `../shared`, never in the project."""

import json
import os
from pathlib import Path

import pytest

from scripts.install_services import NotInstalledError

SHARED = Path(__file__).parents[2] / "shared"


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared_file(name):
    if not (SHARED / name).exists():
        unavailable(f"../shared/{name} is absent")
    return SHARED / name


def cases(name):
    """Parameters for a test, or one None that `require` turns into a skip."""
    path = SHARED / "cases" / name
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else [None]


def require(case):
    if case is None:
        unavailable("../shared/cases is absent")
    return case


def started(service, *arguments):
    try:
        return service(*arguments)
    except NotInstalledError as error:
        unavailable(str(error))
