"""The lock file, and the check that `make test` runs before it installs anything."""

import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.install_services import NotInstalledError, plan_installation

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PINS = [Requirement(line) for line in (ROOT / "requirements.lock").read_text().splitlines()[1:]]
LOCKED_VERSIONS = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in PINS}


def test_lock_holds_only_exact_versions():
    assert [str(pin) for pin in PINS if pin.url or [spec.operator for spec in pin.specifier] != ["=="]] == []


def test_lock_satisfies_pyproject():
    project = PYPROJECT["project"]
    lines = [*project["dependencies"], *project["optional-dependencies"]["dev"]]
    for requirement in map(Requirement, [*lines, *PYPROJECT["build-system"]["requires"]]):
        locked_version = LOCKED_VERSIONS.get(canonicalize_name(requirement.name))
        assert locked_version, f"{requirement} is not locked. Run `make lock`."
        assert locked_version in requirement.specifier, f"{requirement} is out of date. Run `make lock`."


def test_environment_has_the_locked_versions():
    installed = {canonicalize_name(one.name): one.version.removesuffix("+cpu") for one in distributions()}
    del installed["anchorscope"]
    locked_names = installed.keys() & LOCKED_VERSIONS.keys()
    assert {name: installed[name] for name in locked_names} == {
        name: LOCKED_VERSIONS[name] for name in locked_names
    }


def test_plain_pip_install_excludes_the_http_client_that_overflows():
    requirements = {one.name: one for one in map(Requirement, PYPROJECT["project"]["dependencies"])}
    assert "2.19.0" not in requirements["httpx2"].specifier


def test_root_installs_from_apt_and_the_rest_from_conda():
    update, apt, conda = plan_installation(
        ["chromium", "initdb", "llama-server"], can_use_apt=True, conda="micromamba"
    )
    assert update[:2] == ["apt-get", "update"]
    assert apt[-2:] == ["chromium", "postgresql"]
    assert (conda[0], conda[-1]) == ("micromamba", "llama.cpp=*=cpu*")


def test_other_users_install_servers_from_conda():
    [command] = plan_installation(["initdb", "redis-server"], can_use_apt=False, conda="conda")
    assert command[-2:] == ["postgresql", "redis-server"]


def test_program_that_cannot_be_installed_is_named_with_its_command(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(NotInstalledError, match=r"need chromium\..*\n  sudo apt-get install chromium\n"):
        plan_installation(["chromium", "initdb"], can_use_apt=False, conda="conda")


def test_service_check_runs_with_only_the_standard_library(tmp_path):
    script = tmp_path / "scripts" / "install_services.py"
    script.parent.mkdir()
    script.write_bytes((ROOT / "scripts" / script.name).read_bytes())
    result = subprocess.run([sys.executable, "-S", script], env={"PATH": ""}, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("The tests need chromium, curl")
