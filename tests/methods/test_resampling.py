import json

import pytest

import anchorscope
from anchorscope import limits
from anchorscope.analysis import run
from anchorscope.errors import AnchorscopeError, InputError
from anchorscope.facts import Outcome, Rollout
from anchorscope.formats.document import Document
from anchorscope.methods import resampling
from anchorscope.methods.memory import Memory
from anchorscope.methods.writing import Writing
from anchorscope.request import Request
from tests.models import GOOD_TRACE, SMALL_MODEL, ScriptedModel, planted_anchor


def analyse(script=planted_anchor, *, opens_thinking=False, **fields):
    model = ScriptedModel(script, opens_thinking=opens_thinking)
    return run(
        model,
        Request.of(
            **{"question": "What is 2 + 2?", "answer": "4", "rollouts": 4, "methods": ["resampling"]} | fields
        ),
    )


def written(text=GOOD_TRACE, **model):
    return Writing(
        ScriptedModel(planted_anchor, **model), Request(question="Q", answer="4", trace=text)
    ).collect()[0]


@pytest.fixture(scope="module")
def planted():
    return analyse(trace=GOOD_TRACE, rollouts=200)


def covers(estimate, truth):
    return estimate.low - 0.02 <= truth <= estimate.high + 0.02


def test_the_planted_sentence_is_the_anchor(planted):
    assert planted.anchors == [1]
    assert planted.finding.startswith("Sentence 1 is the anchor: it raised the chance of a correct answer")
    assert all(
        covers(cut.value["correct"], truth)
        for cut, truth in zip(planted.cuts, [0.5, 0.5, 0.9, 0.9, 1], strict=True)
    )


def test_each_measure_recovers_its_planted_value(planted):
    plan = planted.sentences[1]
    assert covers(plan.advantage["correct"], 0.4)
    assert covers(plan.counterfactual["correct"], 0.8)
    assert covers(plan.different_share, 0.5)
    assert covers(plan.kl, 0.511)
    assert covers(plan.counterfactual_kl, 1.758)
    assert plan.overdetermination.estimate == 1 - 2 / 200
    assert plan.counterfactual["correct"].n == round(200 * plan.different_share.estimate)


def test_a_sentence_that_is_always_repeated_has_no_counterfactual(planted):
    assert planted.sentences[2].counterfactual == {"correct": None, "same": None}
    assert planted.sentences[2].counterfactual_kl is None
    assert planted.sentences[2].different_share.estimate == 0


def test_both_rewards_come_from_the_same_rollouts():
    result = analyse(trace=GOOD_TRACE, answer="5", rollouts=20)
    assert result.document.correct is False
    assert all(c.observed["correct"].successes + c.observed["same"].successes == 20 for c in result.cuts)


def test_with_no_reference_the_reward_is_the_same_answer():
    assert analyse(answer=None).document.rewards == ["same"]


def test_a_cut_is_a_slice_of_the_traces_own_tokens():
    text = "Let me check again. Let me check again.\n\n   Ünï 数字 come next."
    text += " So \\boxed{4}.</think>\n\n\\boxed{4}"
    trace, chat = written(text, opens_thinking=True), ScriptedModel(None).chat
    assert len(trace.sentences) == 4
    assert trace.prefix(4) + trace.conclusion == text
    assert [chat.decode(trace.tokens[:cut]) for cut in trace.cuts] == [
        trace.prompt + trace.prefix(c) for c in range(5)
    ]
    assert not any(trace.prefix(cut).endswith(" ") for cut in range(5))


def test_a_paste_with_no_thinking_markers_keeps_its_own_answer():
    assert written("I read the question. It is \\boxed{7}.", opens_thinking=True).outcome == Outcome(
        "answer", "7"
    )


def test_an_unmarked_ending_is_asked_once_and_its_last_number_is_ignored():
    def script(response, _):
        return (
            "7} and so on"
            if response.endswith("\n</think>\n\nTherefore, the final answer is \\boxed{")
            else " So it is 99."
        )

    result = analyse(script, opens_thinking=True)
    assert (result.document.answer, result.document.answer_was_asked) == ("7", True)
    assert (result.cuts[0].answers, result.cuts[0].asked) == ({"7": 4}, 4)
    assert result.rollouts[0].text == " So it is 99."


def test_a_cut_off_rollout_is_never_asked_and_every_cut_has_the_same_room():
    result = analyse(lambda *_: " \\boxed{4} and on" * 99, trace=GOOD_TRACE, token_limit=120)
    trace = written()
    assert {r.outcome for r in result.rollouts} == {Outcome("cut_off")}
    assert {r.tokens + trace.cuts[r.cut] - trace.prompt_tokens for r in result.rollouts} == {120}
    assert result.cuts[0].value["correct"] is None
    assert result.finding == "Too few rollouts reached an answer to measure any sentence."


def test_the_value_leaves_out_rollouts_with_no_answer():
    def script(response, random):
        return "}" if response.endswith("{") else random.choice([" \\boxed{4}", " No idea."])

    cut = analyse(script, trace=GOOD_TRACE, rollouts=40).cuts[0]
    assert 0 < cut.no_answer == 40 - cut.observed["correct"].trials
    assert cut.observed["correct"].successes == cut.observed["correct"].trials


def test_an_estimate_waits_for_every_earlier_rollout():
    ended = [Rollout(0, index, Outcome("answer", "4"), 5, "Same.", 1.0) for index in (0, 1, 3, 4)]
    document = Document.of("id", written(), Request(question="Q"))
    resampling.summarise(document, Memory({"resampling": ended}))
    assert document.cuts[0].rollouts == 2


def test_a_seed_repeats_its_rollouts_and_another_does_not():
    assert analyse(seed=1).rollouts == analyse(seed=1).rollouts != analyse(seed=2).rollouts


@pytest.mark.parametrize("want", ["correct", "incorrect"])
def test_traces_are_drawn_until_one_is_wanted(want):
    assert {analyse(want=want, seed=seed, rollouts=1).document.correct for seed in range(5)} == {
        want == "correct"
    }


def test_it_says_so_when_no_trace_is_wanted():
    with pytest.raises(
        AnchorscopeError, match=r"None of 32 traces was correct\. The commonest answers: [45] \("
    ):
        analyse(want="correct", answer="17")


def test_it_says_so_when_every_trace_is_cut_off():
    with pytest.raises(AnchorscopeError, match="cut off at 5 tokens"):
        analyse(token_limit=5)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"question": " \n"}, "The question is empty"),
        ({"question": "x" * (limits.QUESTION_CHARACTERS + 1)}, "limit is 100,000"),
        ({"question": "why " * 3000}, "4,096-token context"),
        ({"trace": "A long sentence. " * 400}, "prompt and trace take"),
        ({"trace": "A short one here. " * (limits.TRACE_SENTENCES + 1)}, "10,001 sentences"),
        ({"trace": "A short one here. " * 1000, "rollouts": 1000}, "1,001,000 rollouts"),
        ({"trace": "<think>\n</think>4"}, "no reasoning"),
        ({"trace": GOOD_TRACE, "token_limit": 9}, "Raise the limit"),
        ({"rollouts": 0}, "rollouts"),
        ({"methods": ["divination"]}, "resampling"),
        ({"want": "correct", "answer": None}, "needs a reference"),
    ],
)
def test_bad_input_names_its_cause(fields, message):
    with pytest.raises(InputError, match=message):
        analyse(**fields)


def test_a_saved_analysis_loads_the_same(planted, tmp_path):
    planted.save(tmp_path / "trace.json")
    assert anchorscope.load(tmp_path / "trace.json") == planted


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"format_version": 2}), "format version 2"),
        ("[]", "not an Anchorscope"),
        ("{", "not valid JSON"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_by_name(content, message, tmp_path):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=message):
        anchorscope.load(tmp_path / "other.json")


def test_a_models_text_cannot_drive_the_terminal():
    assert "\x1b" not in repr(analyse(trace="Clear \x1b[2J the screen. \\boxed{\x1b4}"))


@pytest.mark.slow
def test_a_real_model_follows_a_planted_result():
    trace = "I need to look up the code. The secret code is 7391. So the answer is 7391."
    result = anchorscope.analyze(
        "What is the secret code?",
        answer=7391,
        model=SMALL_MODEL,
        trace=trace,
        rollouts=12,
        methods=["resampling"],
        token_limit=160,
    )
    assert result.anchors == [1]
    assert result.cuts[0].observed["correct"].successes == 0
