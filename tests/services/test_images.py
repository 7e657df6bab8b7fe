"""No Docker engine is needed: Compose checks its file, and the images' commands run in a new environment."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing

import httpx2
import pytest

from benchmarks.services import Redis, free_port
from scripts.install_services import find_program
from tests.build_context import ROOT, copy_build_context
from tests.models import GOOD_TRACE
from tests.running import wait_for
from tests.shared import started

pytestmark = [pytest.mark.services, pytest.mark.slow]

PASSWORDS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two"}
STAGES = {
    found[2]: found[3]
    for found in re.finditer(
        r"^FROM (\S+) AS (\S+)\n(.*?)(?=^FROM|\Z)",
        (ROOT / "Dockerfile").read_text(),
        re.DOTALL | re.MULTILINE,
    )
}


def compose_config(variables):
    command = [
        started(find_program, "docker-compose"),
        "--env-file",
        os.devnull,
        "--profile",
        "gpu",
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True)


def test_compose_has_no_default_password_no_root_and_one_published_port():
    for name in PASSWORDS:
        assert f"Set {name}" in compose_config(PASSWORDS | {name: ""}).stderr
    services = json.loads(compose_config(PASSWORDS).stdout)["services"]
    assert [name for name, service in services.items() if service.get("ports")] == ["web"]
    for name, service in services.items():
        stage = STAGES[service["build"]["target"]] if "build" in service else ""
        assert service.get("user", "root") != "root" or "USER anchorscope" in stage, name
        assert "healthcheck" in service or "HEALTHCHECK" in stage, name
    assert all(
        services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        for name in ("web", "worker", "worker-gpu")
    )


@pytest.mark.release
@pytest.mark.timeout(1200)
def test_the_images_commands_install_and_run_a_job(postgres, tiny_model_folder, tmp_path):
    source, dist, programs = tmp_path / "source", tmp_path / "dist", tmp_path / "env" / "bin"
    copy_build_context(source)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    port = free_port()
    env = os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "ANCHORSCOPE_PORT": str(port),
        "PIP_NO_COMPILE": "0",
    }
    env.pop("PYTHONPATH", None)

    def build(stage, cwd=tmp_path):
        for line in re.findall(r"^RUN (python.*)", STAGES[stage], re.MULTILINE):
            here = line.replace("/dist", str(dist)).replace("/build", str(tmp_path / "build"))
            subprocess.run(here, shell=True, cwd=cwd, env=env, check=True)

    def command(stage, instruction):
        return json.loads(re.search(rf"^{instruction}.*?(\[.*\])$", STAGES[stage], re.MULTILINE)[1])

    def is_healthy(stage):
        return (
            subprocess.run(
                command(stage, "HEALTHCHECK"), env=env, cwd=tmp_path, capture_output=True
            ).returncode
            == 0
        )

    def start(stage):
        # In a container 0.0.0.0 is its own network; here it would be the machine's.
        words = [word.replace("0.0.0.0", "127.0.0.1") for word in command(stage, "CMD")]
        process = stack.enter_context(subprocess.Popen(words, env=env, cwd=tmp_path))
        stack.callback(process.terminate)
        wait_for(lambda: is_healthy(stage))

    build("wheel", source)
    for name in re.search(r"^COPY (scripts.*) /dist/", STAGES["base"], re.MULTILINE)[1].split():
        shutil.copy(source / name, dist)
    build("base")
    assert (
        subprocess.run([programs / "python", "-c", "import torch"], env=env, capture_output=True).returncode
        == 1
    )

    with ExitStack() as stack:
        services = json.loads(compose_config(PASSWORDS).stdout)["services"]
        env |= services["web"]["environment"] | {
            "ANCHORSCOPE_DATABASE_URL": postgres.new_database(),
            "ANCHORSCOPE_BROKER_URL": stack.enter_context(closing(started(Redis))).url,
            "ANCHORSCOPE_MODEL": str(tiny_model_folder),
        }
        subprocess.run(services["migrate"]["command"], env=env, cwd=tmp_path, check=True)
        key = subprocess.check_output(
            ["anchorscope", "keys", "create", "ada"], env=env, cwd=tmp_path, text=True
        ).strip()
        start("web")
        api = stack.enter_context(
            httpx2.Client(
                base_url=f"http://127.0.0.1:{port}/api/v1",
                headers={"authorization": f"Bearer {key}"},
                trust_env=False,
                timeout=60,
            )
        )
        job = api.post(
            "/jobs", json={"question": "Q", "trace": GOOD_TRACE, "rollouts": 2, "token_limit": 90}
        ).json()
        assert not is_healthy("worker")

        build("worker")
        start("worker")
        wait_for(lambda: api.get(f"/jobs/{job['id']}").json()["state"] not in ("queued", "running"))
        assert api.get(f"/jobs/{job['id']}").json()["state"] == "done"
        assert api.get(f"/traces/{job['trace_id']}/export?format=png").content.startswith(b"\x89PNG")
