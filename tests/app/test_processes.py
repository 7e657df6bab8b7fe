"""The installed command, with its real child process and a tiny random model."""

import json
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from benchmarks.site import COMMAND, serving
from tests.build_context import ROOT, copy_build_context
from tests.models import GOOD_TRACE
from tests.running import anchorscope, wait_for

pytestmark = pytest.mark.slow
ROLLOUTS = 80


def long_job(model):
    return {
        "question": "Q",
        "trace": GOOD_TRACE,
        "model": str(model),
        "rollouts": ROLLOUTS,
        "methods": ["resampling", "suppression"],
        "token_limit": 120,
    }


def stored_rollouts(home):
    with closing(sqlite3.connect(home / "library.db")) as connection:
        return connection.execute(
            'SELECT cut, "index", text FROM rollouts WHERE method = ?', ["resampling"]
        ).fetchall()


def test_a_job_resumes_after_kill_9_with_nothing_lost_or_doubled(home, tiny_model_folder):
    with serving(home) as site:
        path = (
            site.api.post("/jobs", json=long_job(tiny_model_folder))
            .headers["location"]
            .removeprefix("/api/v1")
        )
        wait_for(lambda: site.api.get(path).json()["rollouts_done"] > 50)
        assert not any("libtorch" in region.path for region in site.process.memory_maps())
        for process in site.processes:
            process.kill()
    before = stored_rollouts(home)
    assert 50 < len(before) < 5 * ROLLOUTS

    with serving(home) as site:
        wait_for(lambda: site.api.get(path).json()["rollouts_done"] > len(before))
        site.process.children()[0].kill()  # The server starts another.
        wait_for(lambda: site.api.get(path).json()["state"] == "done")
        assert site.api.get(path).json()["rollouts_done"] == 5 * ROLLOUTS
    after = stored_rollouts(home)
    assert set(before) <= set(after)
    assert sorted(row[:2] for row in after) == [(cut, index) for cut in range(5) for index in range(ROLLOUTS)]


def test_the_runner_starts_only_for_one_who_would_submit_and_leaves_with_its_server(home):
    with serving(home) as site:
        for path in ("/", "/jobs", "/studies", "/cases"):
            assert site.api.get(site.url + path).is_success
        time.sleep(1)
        assert site.process.children() == []
        site.api.get(f"{site.url}/new")
        runner = wait_for(site.process.children)[0]
        site.process.kill()
        assert wait_for(lambda: not runner.is_running() or runner.status() == psutil.STATUS_ZOMBIE)


@pytest.fixture
def arguments(tiny_model_folder, tmp_path):
    (tmp_path / "trace.txt").write_text(GOOD_TRACE)
    return [
        "analyze",
        "Q",
        "--model",
        tiny_model_folder,
        "--trace",
        tmp_path / "trace.txt",
        "--token-limit",
        120,
    ]


def test_analyze_prints_the_document_and_keeps_it(arguments):
    result = anchorscope(*arguments, "--rollouts", 3, "--answer", 4, "--json")
    document = json.loads(result.stdout)
    assert [cut["rollouts"] for cut in document["cuts"]] == [3] * 5
    assert document["id"] in result.stderr
    listed = json.loads(anchorscope("list", "--json").stdout)
    assert [(entry["id"], entry["source"]) for entry in listed] == [(document["id"], None)]


def test_ctrl_c_cancels_and_keeps_what_is_done(arguments, home):
    # A test run that a script put in the background ignores SIGINT, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        [COMMAND, *map(str, arguments), "--rollouts", str(ROLLOUTS), "--methods", "resampling"],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert any(re.search(rf"[1-9]\d* of {5 * ROLLOUTS} ", line) for line in process.stderr)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130
    assert f"with {len(stored_rollouts(home)):,} rollouts kept" in said

    assert "I will add the numbers." in anchorscope("jobs", "retry", said.split()[-1]).stdout
    assert len(stored_rollouts(home)) == 5 * ROLLOUTS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([" "], "The question is empty"), (["Q", "--model", "/no/such/folder"], "neither a folder nor")],
)
def test_analyze_fails_with_one_line_and_no_traceback(arguments, message):
    result = anchorscope("analyze", *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr


def test_the_wheel_serves_and_analyses_beside_a_users_own_modules(arguments, home, tmp_path):
    source = copy_build_context(tmp_path / "source")
    (source / "frontend" / "node_modules").symlink_to(ROOT / "frontend" / "node_modules")
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=source, check=True
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", "--quiet"]
    subprocess.run([*pip, *tmp_path.glob("*.whl")], check=True)
    # Lends it the dependencies. The checkout is not among them, since only a site folder's .pth is read.
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(str(Path(psutil.__file__).parents[1]))
    for name in ("app.py", "worker.py"):
        (tmp_path / name).write_text("raise SystemExit('The wrong module ran.')")

    command = python.with_name("anchorscope")
    table = anchorscope(*arguments, "--rollouts", 2, command=command, cwd=tmp_path)
    assert "I will add the numbers." in table.stdout, table.stderr
    with serving(home, command, cwd=tmp_path) as site:
        script = site.api.get(f"{site.url}/new").text.partition('type="module" src="')[2].partition('"')[0]
        assert "Find the anchors" in site.api.get(site.url + script).text


def test_importing_the_library_loads_no_torch():
    code = "import anchorscope, sys; anchorscope.analyze, anchorscope.load; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
