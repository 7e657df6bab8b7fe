"""Judges and critics, on a tiny network that transformers runs plainly beside them."""

import numpy as np
import pytest
import torch

import anchorscope
from anchorscope.engine.judges import LocalJudge
from anchorscope.engine.local import LocalModel
from anchorscope.engine.protocols import ModelSpec
from anchorscope.errors import InputError
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Estimate, Sentence
from anchorscope.methods import critic
from anchorscope.methods.judge import read_guess
from anchorscope.methods.steps import to_the_end
from tests.models import GOOD_TRACE, build_answering_model


@pytest.fixture(scope="module")
def model(tiny_model_folder):
    return LocalModel(ModelSpec(str(tiny_model_folder), precision="float32"))


@pytest.mark.parametrize(
    ("reply", "guess"),
    [
        ("9", 1),
        ("**Rating:** 3", -0.5),
        ("It changes little.\n\nScore: 5/9.", 0),
        ("\\boxed{7}", 0.5),
        ("6.5000", 0.375),
        ("-1", None),
        ("0.5", None),
        ("10", None),
        ("Step 3 is a plan.", None),
        ("2\nOn reflection:\n8", None),
        ("", None),
    ],
)
def test_a_rating_is_read_only_where_it_is_plain(reply, guess):
    read = read_guess(reply)
    assert (read and float(read)) == guess


def test_a_local_rating_is_the_mean_digit_of_a_plain_forward_pass(model, monkeypatch):
    monkeypatch.setattr(type(model.chat), "can_think", False)
    judge, chat, questions = LocalJudge(model), model.chat, ["Rate step 0.", "And what of step 1?"]
    replies = [judge.rate(GOOD_TRACE, question) for question in questions]
    while judge.engine.busy:
        judge.engine.step()
    for question, reply in zip(questions, replies, strict=True):
        tokens = [*chat.prompt(f"{GOOD_TRACE}\n\n{question}")[1], *chat.encode("Rating: ").tokens]
        logits = build_answering_model()(torch.tensor([tokens])).logits[
            0, -1, list(chat.encode("123456789").tokens)
        ]
        assert float(reply.text) == pytest.approx(
            (logits.softmax(0) @ torch.arange(1.0, 10)).item(), abs=1e-3
        )


def trace_of(number, size=12):
    """The value is high after a sentence of one kind, and low after the other."""
    kinds = np.random.default_rng(number).integers(2, size=size)
    sentences = [Sentence(text=("zzz qqq zzz qqq. ", "11 + 22 = 33 + 0. ")[kind]) for kind in kinds]
    document = Document.unmeasured(
        sentences, id="t", title="", model="m", question=f"Question {number}?", answer="1"
    )
    for cut, kind in zip(document.cuts[1:], kinds, strict=True):
        cut.value["same"] = Estimate.of((0.2 + 0.6 * kind,) * 3, 50)
    return document


def test_a_backbones_states_are_those_of_a_plain_pass_and_long_traces_fit(model):
    document = trace_of(0, 2)
    prompt, response = model.chat.prompt(document.question)[1], model.chat.encode(document.response)
    hidden = (
        build_answering_model().base_model(torch.tensor([[*prompt, *response.tokens]])).last_hidden_state[0]
    )
    last = hidden[len(prompt) + response.snap(len(document.sentences[0].text))[0] :].mean(0).detach()
    assert to_the_end(critic.states_of(model, document))[2] == pytest.approx(
        (last / last.norm()).numpy(), abs=1e-4
    )
    assert to_the_end(critic.states_of(model, trace_of(1, 300))).shape == (301, 32)  # Twice its context.


def trained(model, documents):
    return critic.train("planted", model, "same", [document.problem for document in documents], documents)


def test_no_problem_is_scored_by_a_head_that_saw_it(model):
    documents = [trace_of(number) for number in range(10)]
    honest = trained(model, documents)
    for cut in documents[3].cuts[1:]:
        cut.value["same"] = Estimate.of((1, 1, 1), 50)
    changed, own = trained(model, documents), honest.folds[documents[3].problem]
    assert [a == b for a, b in zip(honest.heads, changed.heads, strict=True)] == [
        at == own for at in range(6)
    ]


def test_a_saved_critic_finds_the_planted_steps_of_a_new_trace(model, tiny_model_folder, tmp_path):
    (tmp_path / "critic.json").write_text(trained(model, [trace_of(n) for n in range(10)]).model_dump_json())
    kinds = ["Zzz qqq zzz qqq. ", "Zzz qqq zzz qqq. ", "11 + 22 = 33 + 0. ", "Zzz qqq zzz qqq."]
    asked = {
        "model": tiny_model_folder,
        "trace": "".join(kinds),
        "methods": ["critic"],
        "precision": "float32",
    }
    result = anchorscope.analyze("A new one?", critic=str(tmp_path / "critic.json"), **asked)
    guesses = [sentence.scores["critic"] for sentence in result.sentences]
    assert guesses[2] > 0.3 > abs(guesses[1]) > -0.3 > guesses[3]
    assert result.to_dataframe()["score_critic"].tolist() == guesses
    with pytest.raises(InputError, match="cannot be read"):
        anchorscope.analyze("A new one?", critic=str(tmp_path / "missing.json"), **asked)
