"""`pip install git+URL` with no lock file, as a user outside the checkout runs it."""

import json
import os
import subprocess
import sys

import pytest

from tests.build_context import ROOT
from tests.models import SMALL_MODEL
from tests.running import anchorscope

pytestmark = [pytest.mark.slow, pytest.mark.release]


@pytest.mark.timeout(1200)
def test_install_from_git_url_downloads_a_model_and_analyzes(tmp_path):
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    subprocess.run([python, ROOT / "scripts" / "install_torch.py"], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", f"git+{ROOT.as_uri()}"], check=True)

    # httpcore2 2.19.0 overflows on this timeout.
    environment = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_ETAG_TIMEOUT": "1500000000"}
    arguments = [
        "What is 2 + 3?",
        "--answer",
        5,
        "--model",
        SMALL_MODEL,
        "--rollouts",
        2,
        "--token-limit",
        160,
    ]
    result = anchorscope(
        "analyze",
        *arguments,
        "--json",
        command=python.with_name("anchorscope"),
        cwd=tmp_path,
        env=environment,
    )
    assert result.returncode == 0, result.stderr
    assert {cut["rollouts"] for cut in json.loads(result.stdout)["cuts"]} == {2}
