"""Rewrite requirements.lock with the latest releases that pyproject.toml allows, for every platform."""

import subprocess
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADER = "# Written by `make lock` from pyproject.toml. Use it with `pip install --constraint`.\n"


def main() -> None:
    python_version = (ROOT / ".python-version").read_text().strip()
    with tempfile.TemporaryDirectory() as environment_directory:
        venv.create(environment_directory, with_pip=True)
        python = Path(environment_directory, "bin", "python")
        subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
        options = [
            "--extra=dev",
            "--universal",
            f"--python-version={python_version}",
            "--prerelease=disallow",
        ]
        pins = subprocess.check_output(
            [
                python,
                "-m",
                "uv",
                "pip",
                "compile",
                "pyproject.toml",
                *options,
                "--no-header",
                "--no-annotate",
            ],
            cwd=ROOT,
            text=True,
        )
    (ROOT / "requirements.lock").write_text(HEADER + pins)


if __name__ == "__main__":
    main()
