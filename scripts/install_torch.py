"""Install a CPU build of torch on Linux with no GPU, where PyPI's default brings 3 GB of CUDA libraries.

Usage: install_torch.py [LOCK_FILE]. The version is the one in LOCK_FILE, by default the checkout's.
"""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

PIP_INSTALL = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
# pip's configured indexes first, then PyTorch's.
INDEX_OPTIONS: list[list[str]] = [
    [],
    ["--index-url", "https://download.pytorch.org/whl/cpu", "--retries", "0", "--timeout", "10"],
]


def main() -> None:
    if sys.platform != "linux" or shutil.which("nvidia-smi") or importlib.util.find_spec("torch"):
        return
    lock_path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "requirements.lock"
    requirement = re.findall(r"^torch==\S+", lock_path.read_text(), re.MULTILINE)[0] + "+cpu"
    for options in INDEX_OPTIONS:
        if subprocess.run([*PIP_INSTALL, requirement, *options], capture_output=True).returncode == 0:
            return
    print(f"{requirement} could not be installed, so the default build of torch will be.")


if __name__ == "__main__":
    main()
