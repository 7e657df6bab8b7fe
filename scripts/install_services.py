"""Find the browser and the servers that the tests start.

Run as a script, it installs the missing ones, or exits with the commands that do. It needs only the standard
library, so that it can run before anything else is installed.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
CONDA_PREFIX = ROOT / ".services"
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")


@dataclass(frozen=True)
class Packages:
    """The package that provides a program, in each package manager that has a usable one."""

    apt: str | None
    conda: str | None
    brew: str


PACKAGES = {
    "chromium": Packages(apt="chromium", conda=None, brew="chromium"),
    "curl": Packages(apt="curl", conda=None, brew="curl"),
    "initdb": Packages(apt="postgresql", conda="postgresql", brew="postgresql"),
    "redis-server": Packages(apt="redis-server", conda="redis-server", brew="redis"),
    "llama-server": Packages(apt=None, conda="llama.cpp=*=cpu*", brew="llama.cpp"),
    # Debian 12's docker-compose is version 1, which cannot read this project's file.
    "docker-compose": Packages(apt=None, conda="docker-compose", brew="docker-compose"),
}


class NotInstalledError(Exception):
    pass


def find_program(name: str) -> Path:
    """Return the path of the program `name`, or raise `NotInstalledError`."""
    debian_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    directories = [
        os.environ.get("PATH", ""),
        *debian_directories,
        CONDA_PREFIX / "bin",
        "/usr/libexec/docker/cli-plugins",
    ]
    for candidate in CHROMIUM_NAMES if name == "chromium" else [name]:
        if path := shutil.which(candidate, path=os.pathsep.join(map(str, directories))):
            return Path(path)
    if name == "chromium" and (browser_path := find_playwright_chromium()):
        return browser_path
    raise NotInstalledError(f"{name} is not installed. Run `make services`.")


def find_playwright_chromium() -> Path | None:
    """Return the browser that `playwright install chromium` installed for .venv, if it exists."""
    python = ROOT / ".venv" / "bin" / "python"
    if not python.exists():
        return None
    code = (
        "from playwright.sync_api import sync_playwright\n"
        "with sync_playwright() as playwright: print(playwright.chromium.executable_path)"
    )
    path = Path(subprocess.run([python, "-c", code], capture_output=True, text=True).stdout.strip())
    return path if path.is_file() else None


def list_missing_programs() -> list[str]:
    missing_programs = []
    for name in PACKAGES:
        try:
            find_program(name)
        except NotInstalledError:
            missing_programs.append(name)
    return missing_programs


def plan_installation(
    missing_programs: list[str], *, can_use_apt: bool, conda: str | None
) -> list[list[str]]:
    """Return the commands that install `missing_programs`, or raise `NotInstalledError` with instructions.

    `can_use_apt` is whether this process may run apt-get. `conda` is the path of a conda client, if any.
    """
    apt_packages, conda_packages, unavailable_programs = [], [], []
    for name in missing_programs:
        packages = PACKAGES[name]
        if can_use_apt and packages.apt:
            apt_packages.append(packages.apt)
        elif conda and packages.conda:
            conda_packages.append(packages.conda)
        else:
            unavailable_programs.append(name)
    if unavailable_programs:
        raise NotInstalledError(format_instructions(unavailable_programs))
    commands = []
    if apt_packages:
        commands += [["apt-get", "update", "-qq"], ["apt-get", "install", "--yes", "-qq", *apt_packages]]
    if conda and conda_packages:
        action = "install" if CONDA_PREFIX.exists() else "create"
        options = [
            "--yes",
            "--quiet",
            f"--prefix={CONDA_PREFIX}",
            "--override-channels",
            "--channel=conda-forge",
        ]
        commands.append([conda, action, *options, *conda_packages])
    return commands


def format_instructions(programs: list[str]) -> str:
    """Return the message that tells the user how to install `programs`."""
    packages = [PACKAGES[name] for name in programs]
    lines = [f"The tests need {', '.join(programs)}. Install them as follows, then run make again."]
    if sys.platform == "darwin":
        lines.append(f"  brew install {' '.join(package.brew for package in packages)}")
    else:
        if apt_packages := [package.apt for package in packages if package.apt and not package.conda]:
            lines.append(f"  sudo apt-get install {' '.join(apt_packages)}")
        if conda_programs := [name for name in programs if PACKAGES[name].conda]:
            lines.append(
                f"  Put micromamba or conda on PATH; make then installs {', '.join(conda_programs)}."
            )
    if "chromium" in programs:
        lines.append("  Or, for Chromium without root: make setup && .venv/bin/playwright install chromium")
    return "\n".join(lines)


def main() -> None:
    can_use_apt = os.geteuid() == 0 and shutil.which("apt-get") is not None
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    try:
        commands = plan_installation(list_missing_programs(), can_use_apt=can_use_apt, conda=conda)
    except NotInstalledError as error:
        sys.exit(str(error))
    for command in commands:
        print(" ".join(command), flush=True)
        subprocess.run(command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, check=True)


if __name__ == "__main__":
    main()
