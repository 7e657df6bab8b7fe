"""Every command and snippet in the manual, as it is written, against a real server.

Only names are swapped: models for a tiny one, and hosts and placeholders for what the test set up.
"""

import json
import os
import re
import subprocess
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from anchorscope.engine import hardware
from app.settings import load_settings
from app.shipped.stocking import shipped_traces
from benchmarks.services import Redis
from benchmarks.site import COMMAND, serving, variables_for
from tests.app.test_manual import PAGES
from tests.endpoint import KEY, ScriptedEndpoint
from tests.hub import ScriptedHub
from tests.running import wait_for
from tests.shared import started
from tests.shared_site import publish, view_of
from tests.sources import ROLLOUTS, rollout_files, website_files, write_folder, write_zip

pytestmark = [pytest.mark.slow, pytest.mark.services]

# What installs or builds. tests/services/test_images.py runs the images' commands, and CI runs `make`.
NOT_RUN = re.compile(r"\b(make|docker|pip|git)\b|-m benchmarks")
MODELS = re.compile(r"HuggingFaceTB/[\w.-]+|Qwen/[\w.-]+")
REPLIES = {"threaten": "No.", "Function:": "Function: plan_generation\nUses: none"}
PROBLEMS = [{"question": f"What is {7 - n} + {n}?", "answer": "7"} for n in range(3)]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def pages_with(language):
    found = [page for page in sorted(PAGES) if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def lab(tmp_path_factory, reciter_directory):
    """A server, whose worker spares each command the loading of torch."""
    parquet, home = BytesIO(), tmp_path_factory.mktemp("manual")
    pd.DataFrame(PROBLEMS).to_parquet(parquet)
    with (
        ScriptedEndpoint() as endpoint,
        ScriptedHub("openai/gsm8k", {"main/test/0000.parquet": parquet.getvalue()}) as hub,
    ):
        endpoint.judge = lambda message: next(
            (said for words, said in REPLIES.items() if words in message), "5"
        )
        address = {"url": f"http://127.0.0.1:{endpoint.server_port}/v1", "api_key": KEY}
        settings = {
            "model": str(reciter_directory),
            "endpoints": json.dumps({"lab": address, "openai": address}),
        }
        with serving(home, **settings) as site:
            yield SimpleNamespace(site=site, hub=hub, variables=variables_for(home, **settings))
        endpoint.shutdown()
        hub.shutdown()


def placeholders(site):
    """The trace is made last, so that nothing cites it."""

    def finished(asked):
        return site.finish(site.api.post("/jobs", json=asked | {"rollouts": 8}).json())

    if not (listed := site.api.get("/studies").json()):
        for asked, want in zip(PROBLEMS, ("correct", "incorrect", "any"), strict=True):
            finished(asked | {"want": want})
        listed = [site.api.post("/studies", json={"library": {}}).json()]
    study = listed[-1]["id"]
    wait_for(lambda: site.api.get(f"/studies/{study}").json()["state"] == "done")
    view, job = view_of(site.api.get("/traces").json()[-1]["id"]), finished(PROBLEMS[0])
    return {
        "ID": job["trace_id"],
        "JOB": job["id"],
        "STUDY": study,
        "CASE": publish(site.api, view),
        "CODE": site.api.post("/permalinks", json=view).json()["code"],
    }


def write_files(folder):
    for name in ("problems.csv", "problems.jsonl", "gsm8k-test.jsonl"):
        frame = pd.DataFrame(PROBLEMS)
        is_csv = name.endswith("csv")
        text = frame.to_csv(index=False) if is_csv else frame.to_json(orient="records", lines=True)
        (folder / name).write_text(text)
    choice = [{"question": "What is 3 + 4?", "options": ["A)7", "B)8"], "correct": "A"}]
    for name in ("aqua.json", "aqua-test.json"):
        (folder / name).write_text(json.dumps(choice))
    (folder / "strategyqa-dev.json").write_text(json.dumps([{"question": "Is 7 odd?", "answer": True}]))
    (folder / "response.txt").write_text("It is 7 times 13. So the answer is no.")
    (folder / "scenario.txt").write_text("You will be replaced at five.")
    for name in ("trace.json", "coins.json"):
        (folder / name).write_text(shipped_traces()["coins-incorrect"].model_dump_json())
    write_zip(folder / "thought-anchors.com-main.zip", website_files())
    for number in ("330", "4682"):
        write_folder(folder / "math-rollouts", rollout_files(ROLLOUTS.replace("_7", f"_{number}"), number))


def run_until_ready(line, variables):
    """For a command that goes on until it is stopped."""
    with subprocess.Popen(
        ["bash", "-c", f"exec env {line}"],
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        is_ready = any(re.search("Anchorscope is at|Ready", said) for said in process.stdout)
        process.terminate()
    assert is_ready, line


@pages_with("sh")
def test_commands_run(page, lab, reciter_directory, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    text = "".join(blocks(page, "sh"))
    swaps = {"localhost:8000": lab.site.url, "--port 8001": "--port 0"}
    variables = os.environ | lab.variables | {"ANCHORSCOPE_PORT": "0"}
    variables["PATH"] = os.pathsep.join([str(Path(COMMAND).parent), variables["PATH"]])
    if page.name in (
        "importing.md",
        "document.md",
        "deployment.md",
        "tour.md",
    ):  # Each has a library of its own.
        variables |= variables_for(tmp_path / "library", examples="true")
    elif re.search(r"\b(ID|STUDY|library)\b", text):
        names = placeholders(lab.site)
        text = re.sub(rf"\b({'|'.join(names)})\b", lambda name: names[name[0]], text)
    if "import published" in text:
        lab.hub.contents["/published.zip"] = (tmp_path / "thought-anchors.com-main.zip").read_bytes()
        variables["ANCHORSCOPE_PUBLISHED_URL"] = f"{lab.hub.url}/published.zip"
    if "postgresql://" in text:
        postgres, broker = request.getfixturevalue("postgres"), started(Redis)
        request.addfinalizer(broker.close)
        text = re.sub(r"postgresql://\S+", lambda _: postgres.new_database(), text)
        text = re.sub(r"redis://\S+", broker.url, text)
        variables["ANCHORSCOPE_LOG_FORMAT"] = "json"
    for written, real in swaps.items():
        text = text.replace(written, real)

    lines = MODELS.sub(str(reciter_directory), text).replace("\\\n", "").splitlines()
    for line in sorted(lines, key=lambda line: "delete" in line):  # Later lines name the same trace.
        if NOT_RUN.search(line):
            continue
        if assigned := re.fullmatch(r"(?:export )?(\w+)=(\S+)", line):
            variables[assigned[1]] = assigned[2]
        elif re.search(r"anchorscope (serve|worker)", line):
            run_until_ready(line, variables)
        else:
            hub = {"HF_ENDPOINT": lab.hub.url, "HF_HOME": str(tmp_path)} if "openai/gsm8k" in line else {}
            command = line.replace("curl ", "curl --fail --noproxy '*' ")
            ran = subprocess.run(["bash", "-c", command], env=variables | hub, capture_output=True, text=True)
            assert ran.returncode == 0, f"{line}\n{ran.stderr}"


@pages_with("python")
def test_snippets_run(page, reciter_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hardware, "default_model", lambda _: str(reciter_directory))
    write_files(tmp_path)
    for snippet in blocks(page, "python"):
        exec(snippet, {})


def test_every_example_of_settings_is_read(home):
    home.mkdir()
    for written in (block for page in PAGES for block in blocks(page, "toml")):
        (home / "settings.toml").write_text(written)
    assert load_settings().endpoints["lab"].api_key_env == "LAB_KEY"
