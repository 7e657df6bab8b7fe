import subprocess
import sys
from collections import Counter
from contextlib import suppress

import httpx2
import pytest
from scipy import stats

import anchorscope
from benchmarks.services import free_port
from scripts.install_services import find_program
from tests.running import wait_for
from tests.services.trained_model import JUDGE_TEMPLATE, QUESTION, TOKEN_LIMIT, TRACE, save_trained_model
from tests.shared import shared_file, started

pytestmark = [pytest.mark.services, pytest.mark.slow]

PROBLEM = {
    "question": QUESTION,
    "answer": "42",
    "instruction": "",
    "trace": TRACE,
    "rollouts": 48,
    "token_limit": TOKEN_LIMIT,
    "methods": ["resampling"],
}


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return save_trained_model(tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="module")
def endpoints(tmp_path_factory, model_directory):
    program, weights, port = (
        started(find_program, "llama-server"),
        tmp_path_factory.mktemp("gguf") / "model.gguf",
        free_port(),
    )
    subprocess.run(
        [sys.executable, shared_file("tools/to_gguf.py"), model_directory, weights, "f16"], check=True
    )
    command = [
        program,
        "--model",
        weights,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--jinja",
        "--chat-template",
        JUDGE_TEMPLATE,
        "--threads",
        "1",
        "--parallel",
        "8",
        "--ctx-size",
        "16384",
    ]

    def is_ready():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(is_ready)
            yield {"cpp": anchorscope.Endpoint(url=f"http://127.0.0.1:{port}/v1", concurrency=2)}
        finally:
            server.kill()


def test_an_analysis_through_llama_cpp_agrees_with_the_local_engine(endpoints, model_directory):
    remote = anchorscope.analyze(**PROBLEM, model=f"{model_directory}@cpp", endpoints=endpoints)
    local = anchorscope.analyze(**PROBLEM, model=model_directory, precision="float32")
    assert remote.document.prompt == local.document.prompt
    chances = []
    for cut in range(3):
        runs = [[rollout for rollout in result.rollouts if rollout.cut == cut] for result in (remote, local)]
        assert [len(run) for run in runs] == [48, 48]
        commonest = Counter(rollout.text[:8] for run in runs for rollout in run).most_common(1)[0][0]
        for holds in (
            lambda r: r.outcome.answer == "42",
            lambda r: r.outcome.kind == "cut_off",
            lambda r, start=commonest: r.text[:8] == start,
        ):
            chances.append(
                stats.fisher_exact(
                    [[count, 48 - count] for count in (sum(map(holds, run)) for run in runs)]
                ).pvalue
            )
        chances.append(
            stats.ks_2samp(*([rollout.tokens for rollout in run] for run in runs), method="asymp").pvalue
        )
    assert {rollout.outcome.answer for rollout in remote.rollouts} >= {"42", "48", None}
    assert min(chances) > 0.001 / len(chances)
    assert len({rollout.text for rollout in remote.rollouts if rollout.cut == 0}) > 4


def test_its_chat_route_serves_as_a_judge(endpoints, model_directory):
    behaviour = {"name": "a number", "question": "Does the response hold a number?", "judge": "any@cpp"}
    result = anchorscope.analyze(
        **PROBLEM | {"rollouts": 2}, model=f"{model_directory}@cpp", behaviour=behaviour, endpoints=endpoints
    )
    replies = [
        reply
        for name, kept in result.document.attachments.rollouts.items()
        if name.startswith("behaviour")
        for reply in kept
    ]
    assert result.document.failures == {}
    assert len(replies) == 7
    assert any(reply.text for reply in replies)
