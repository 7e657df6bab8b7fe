"""Install the wheel that lies beside this script: for `web` without torch, or for `worker` whole.

Dependencies get the versions in the requirements.lock beside it.
"""

import re
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

PIP = [sys.executable, "-m", "pip", "install", "--quiet"]
ONLY_FOR_WORKERS = ("torch", "transformers")

subprocess.run([*PIP, "--no-deps", *Path(__file__).parent.glob("*.whl")], check=True)
needed = [line for line in requires("anchorscope") or () if "extra ==" not in line]
if sys.argv[1] == "web":
    needed = [line for line in needed if re.split(r"[^\w-]", line)[0] not in ONLY_FOR_WORKERS]
subprocess.run(
    [*PIP, "--no-warn-conflicts", "--constraint", Path(__file__).with_name("requirements.lock"), *needed],
    check=True,
)
