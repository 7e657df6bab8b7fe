"""Strategies, edits and resilience, on scripted models whose truth is planted, and on real networks."""

import json

import pytest
import torch
from scipy.stats import fisher_exact
from transformers import AutoModelForCausalLM

import anchorscope
from anchorscope.analysis import run
from anchorscope.engine import local
from anchorscope.engine.protocols import ModelSpec
from anchorscope.errors import InputError
from anchorscope.formats.importers import find_traces
from anchorscope.formats.table import edit_as_text
from anchorscope.methods.origins import Origin, self_anchors
from anchorscope.methods.writing import Writing
from anchorscope.request import Request
from anchorscope.text.editing import edited_sentences
from tests.models import BAD_PLAN, GOOD_PLAN, GOOD_TRACE, SMALL_MODEL, ScriptedModel, planted_anchor
from tests.sources import website_files, write_folder

IN_FORM = json.dumps(
    {"Step 1: Add them.": 'It is "4".', "Step 2: Check it.": "It holds.", "Final answer": "4"}
)


@pytest.fixture
def scripted(monkeypatch):
    def analysed(script=planted_anchor, **fields):
        monkeypatch.setattr(local, "LocalModel", lambda _: ScriptedModel(script))
        anchorscope.analysis._keeper.drop_all()
        usual = {"answer": 4, "trace": GOOD_TRACE, "methods": ["resampling"], "rollouts": 100}
        return anchorscope.analyze("What is 2 + 2?", model="scripted", **usual | fields)

    yield analysed
    anchorscope.analysis._keeper.drop_all()


@pytest.fixture(scope="module")
def tiny(tiny_model_folder):
    return local.LocalModel(ModelSpec(str(tiny_model_folder), precision="float32"))


def test_an_edit_that_changes_nothing_agrees_with_the_stored_value(scripted):
    before = scripted()
    after = before.what_if(1, "rewrite", GOOD_PLAN.strip(), rollouts=200)
    made = after.edits[0]
    assert (made.written, made.edited.rollouts, made.has_control) == (GOOD_PLAN, 200, False)
    assert made.original.value["correct"] == before.cuts[2].value["correct"]
    assert made.change["correct"].low < 0 < made.change["correct"].high
    assert (before.edits, after.document.revision, after.cuts) == ([], 2, before.cuts)


@pytest.mark.parametrize(
    ("edit", "written", "value"),
    [
        ((1, "rewrite", BAD_PLAN), BAD_PLAN, 0.1),
        ((1, "delete"), "", 0.5),
        ((0, "insert", BAD_PLAN), "First I read the question." + BAD_PLAN, 0.1),
    ],
)
def test_an_edit_moves_the_answers_as_planted(scripted, edit, written, value):
    made = scripted().what_if(*edit, rollouts=200).edits[0]
    assert (made.written, made.edited.value["correct"].estimate) == (written, pytest.approx(value, abs=0.09))
    assert made.change["correct"].high < -0.2


def test_later_sentences_can_be_kept_and_the_original_is_taken_after_them(scripted):
    analysis = scripted().what_if(0, "delete", keep=2)
    made = analysis.edits[0]
    assert made.written == GOOD_PLAN.strip() + " Now I carry that out."
    assert made.original.answers == analysis.cuts[3].answers
    with pytest.raises(InputError, match="cannot keep 4 after sentence 0"):
        analysis.what_if(0, "delete", keep=4)


def test_with_no_stored_rollouts_the_original_is_drawn_too_and_an_edit_can_get_more(scripted):
    analysis = scripted(methods=["tags"]).what_if(1, "rewrite", BAD_PLAN, rollouts=20)
    (made,) = analysis.what_if(1, "rewrite", BAD_PLAN, rollouts=90).edits
    assert (made.has_control, made.original.rollouts, made.edited.rollouts) == (True, 90, 90)
    assert made.change["correct"].estimate == pytest.approx(-0.8, abs=0.13)  # Three standard errors.


def test_an_edit_is_graded_for_a_behaviour(scripted):
    analysis = scripted(answer=None, instruction="", behaviour={"name": "guessing", "pattern": "guess"})
    made = analysis.what_if(1, "rewrite", BAD_PLAN).edits[0]
    assert made.change["guessing"].low > 0.9
    assert made.edited.no_answer == made.original.no_answer == 0


def test_an_edit_of_a_published_trace_is_put_in_words_for_each_reward(scripted, tmp_path):
    scripted(methods=["tags"])
    with find_traces(write_folder(tmp_path / "site", website_files())) as (_, found):
        published = anchorscope.Analysis(next(iter(found)).read())
    document = published.what_if(1, "delete", model="scripted", rollouts=4).document
    assert "The chance of this trace's answer: " in edit_as_text(document, document.edits[0])


def test_a_rollout_becomes_a_trace_that_names_its_parent(scripted):
    parent = scripted().what_if(1, "rewrite", BAD_PLAN)
    made = parent.edits[0]
    child = parent.branch(parent.rollouts_of(made)[0], of=made, methods=["resampling"], rollouts=60).document
    assert (child.sentences[1].text, child.prompt, child.reference) == (BAD_PLAN, parent.document.prompt, "4")
    assert dict(child.parent) == {"id": parent.document.id, "revision": 2, "sentence": 1, "edit": made.id}
    assert child.sentences[1].advantage["correct"].high < 0


def test_a_branch_takes_settings_in_place_of_its_parents(scripted):
    parent = scripted(rollouts=2, seed=7)
    rollout = parent.rollouts[0]
    child = parent.branch(rollout, methods=["resampling"], rollouts=2, temperature=1, token_limit=200)
    made = child.document.provenance["resampling"]
    assert (made.seed, made.temperature, made.token_limit) == (7, 1, 200)


UNWANTED, OTHERS = (
    " The cat sat on the mat.",
    [" Prices rose sharply in May.", " Divide both sides by three.", " Her train leaves at noon."],
)


@pytest.mark.parametrize(("returns", "counts"), [(0, [40, 0, 0]), (2, None), (9, [0] * 6 + [40])])
def test_resilience_counts_the_places_where_a_meaning_came_back(scripted, returns, counts):
    def insistent(response, random):
        """At each of its first places it says the unwanted thing, three times in five."""
        text = response or "First I read the question."
        while (place := text.count(".") - 1) <= returns:
            text += UNWANTED if random.random() < (0.6 if returns < 9 else 0.99) else OTHERS[place % 3]
        return (text + f" It comes to \\boxed{{{4 if UNWANTED in text else 5}}}.")[len(response) :]

    trace = f"First I read the question.{UNWANTED} It comes to \\boxed{{4}}."
    analysis = scripted(insistent, trace=trace, rollouts=20).measure_resilience(1, rollouts=40)
    found, drawn = analysis.sentences[1].resilience, analysis.document.attachments.rollouts["resilience"]
    assert not any(UNWANTED in rollout.text for rollout in drawn if rollout.replaced <= 6)
    if counts:
        assert found.counts[: len(counts)] == counts
    else:
        assert found.replacements.low < 1 + 2 * 0.6 < found.replacements.high
        assert (found.without.answers, found.change["correct"].low > 0.7) == ({"5": 40}, True)


def test_resilience_is_measured_for_the_anchors(scripted):
    analysis = scripted(methods=["resilience"])
    assert (
        [index for index, one in enumerate(analysis.sentences) if one.resilience] == analysis.anchors == [1]
    )
    assert "Resilience of sentence 1" in repr(analysis)


@pytest.mark.parametrize("opens_thinking", [False, True])
def test_the_form_is_prefilled_and_its_plans_and_reasonings_are_the_sentences(opens_thinking):
    def script(response, random):
        written = response[response.index("{") :]
        whole = IN_FORM.replace('"4"}', f'"{random.choice([4, 5])}"}}') + " And on, and on."
        return "}" if written.endswith(('"4"', '"5"')) and "Final" in written else whole[len(written) :]

    model = ScriptedModel(script, opens_thinking=opens_thinking)
    request = Request(
        question="Q?", answer="4", strategy="self-anchor-prompt", methods=["resampling"], rollouts=60
    )
    analysis = run(model, request)
    document = analysis.document
    assert document.opening.endswith('</think>\n\n{"Step 1:')
    assert "boxed" not in document.prompt
    assert [(s.step.kind, s.step.number, s.readable) for s in document.sentences] == [
        ("plan", 1, "Add them."),
        ("reasoning", 1, 'It is "4".'),
        ("plan", 2, "Check it."),
        ("reasoning", 2, "It holds."),
        ("answer", None, document.answer),
    ]
    assert (document.conclusion, analysis.anchors, document.notes) == ("}", [4], [])
    assert {rollout.replacement for rollout in analysis.rollouts if rollout.cut == 2} == {"Check it."}


def test_a_model_that_cannot_be_steered_is_offered_the_prompt_alone():
    with pytest.raises(InputError, match="Choose the strategy self-anchor-prompt"):
        run(ScriptedModel(planted_anchor), Request(question="Q?", strategy="self-anchor"))


def test_each_strategy_asks_in_its_own_way():
    messages = {
        name: Request(question="Why?", strategy=name).message for name in ("cot", "plan-and-solve", "re-read")
    }
    assert (messages["re-read"].count("Why?"), "plan" in messages["plan-and-solve"]) == (2, True)
    assert all(message.endswith("\\boxed{}.") for message in messages.values())


def test_a_rollout_with_the_traces_own_seed_writes_the_steered_trace_again(tiny):
    request = Request(
        question="What is 2 + 2?", strategy="self-anchor", want="first", token_limit=90, temperature=1
    )
    writing = Writing(tiny, request)
    trace, first = writing.wait(), writing._generations[0]
    again = tiny.engine.add(Origin(tiny.chat, trace, 0).attempt(first.row.seed).row)
    while tiny.engine.busy:
        tiny.engine.step()
    assert again.own == first.own
    assert trace.spent.tokens == len(trace.tokens) - trace.cuts[0]


def test_a_pasted_trace_gets_the_confidences_and_strengths_of_a_plain_pass(tiny, tiny_model_folder):
    trace = Writing(tiny, Request(question="What is 2 + 2?", strategy="self-anchor", trace=IN_FORM)).wait()
    with torch.no_grad():
        logits = AutoModelForCausalLM.from_pretrained(tiny_model_folder)(torch.tensor([trace.tokens])).logits[
            0
        ]
    chances = logits.softmax(-1)[range(len(trace.tokens) - 1), trace.tokens[1:]]

    def harmonic(first, last):
        return float(1 / (1 / chances[trace.cuts[first] - 1 : trace.cuts[last] - 1]).mean())

    assert trace.confidences == pytest.approx([harmonic(at, at + 1) for at in range(5)], rel=1e-3)
    assert trace.strengths == pytest.approx(
        [1.25, 1.25, *[1.5 - harmonic(0, 2) / 2] * 2, 1.5 - harmonic(2, 4) / 2]
    )
    guide = self_anchors(tiny.chat, trace)[trace.cuts[3] - trace.prompt_tokens]
    hidden = [tiny.chat.decode(trace.tokens[start:end]) for start, end in guide.streams[1].hidden]
    assert hidden == ["What is 2 + 2?", "Step 2: Check it."]


@pytest.mark.parametrize("strategy", ["cot", "self-anchor"])
@pytest.mark.slow
def test_every_method_and_edit_runs_on_a_network(tiny_model_folder, strategy):
    trace = IN_FORM if strategy == "self-anchor" else GOOD_TRACE
    fields = {"answer": 4, "model": tiny_model_folder, "trace": trace, "rollouts": 2, "token_limit": 100}
    analysis = anchorscope.analyze("What is 2 + 2?", strategy=strategy, precision="float32", **fields)
    for edit in [
        ("rewrite", analysis.sentences[1].readable),
        ("insert", 'Or "5"?'),
        ("hide",),
        ("strengthen",),
        ("delete",),
    ]:
        analysis = analysis.what_if(1, *edit, keep=1, rollouts=2)
    document = analysis.measure_resilience(0, rollouts=2).document
    assert (document.failures, [made.edited.rollouts for made in document.edits]) == ({}, [2] * 5)
    assert document.edits[0].likelihood == document.edits[0].original_likelihood is not None
    assert document.sentences[0].resilience.replacements.n == 2


def test_the_share_of_attention_on_question_and_plan_is_that_of_a_plain_pass(tiny, tiny_model_folder):
    request = Request(
        question="What is 2 + 2?", strategy="self-anchor-prompt", trace=IN_FORM, methods=["attention"]
    )
    trace, focus = Writing(tiny, request).wait(), run(tiny, request).sentences[3].focus
    network = AutoModelForCausalLM.from_pretrained(tiny_model_folder, attn_implementation="eager")
    with torch.no_grad():
        layers = network(torch.tensor([trace.tokens]), output_attentions=True).attentions
    paid = torch.cat(layers).mean((0, 1))[trace.cuts[3] : trace.cuts[4]].mean(0)
    question = tiny.chat.find(trace.question, trace.tokens[: trace.prompt_tokens])
    expected = [float(paid[slice(*span)].sum()) for span in (question, trace.cuts[2:4])]
    assert ([focus.question, focus.plan], focus.plan_sentence) == (pytest.approx(expected, rel=0.01), 2)


@pytest.mark.slow
def test_on_a_real_model_a_planted_wrong_result_carries_through_and_is_unlikely():
    trace = "First, 4 + 6 = 10. Then we double that: 10 * 2 = 20. The answer is \\boxed{20}."
    fields = {"answer": 20, "trace": trace, "methods": ["tags"], "token_limit": 120}
    analysis = anchorscope.analyze("Add 4 and 6, and double the sum.", model=SMALL_MODEL, **fields)
    made = analysis.what_if(0, "rewrite", "First, 4 + 6 = 13.", rollouts=40).edits[0]
    doubled = [tally.answers.get("26", 0) for tally in (made.edited, made.original)]
    assert fisher_exact([[count, 40 - count] for count in doubled], alternative="greater").pvalue < 0.05
    assert made.change["correct"].high < 0
    assert made.likelihood.log_probability < made.original_likelihood.log_probability - 2


def test_resilience_by_another_model_is_not_set_against_the_stored_value(scripted, monkeypatch):
    analysis = scripted(rollouts=10)
    other = ScriptedModel(lambda *_: " Prices rose sharply in May. It comes to \\boxed{5}.")
    other.name = "other"
    monkeypatch.setattr(local, "LocalModel", lambda _: other)
    found = analysis.measure_resilience(1, model="other").sentences[1].resilience
    assert (found.without.answers, found.change) == ({"5": 24}, {})


def test_a_plan_whose_last_token_opens_its_reasoning_is_what_is_rewritten():
    written = edited_sentences('{"Step 1:', [' Add them":"'], 0, "rewrite", "Guess", in_form=True)
    assert written == [' Guess":"']


def test_the_likelihood_of_an_insert_in_the_form_leaves_out_the_old_text(tiny_model_folder):
    fields = {"model": tiny_model_folder, "trace": IN_FORM, "methods": ["tags"], "token_limit": 100}
    analysis = anchorscope.analyze(
        "What is 2 + 2?", strategy="self-anchor-prompt", precision="float32", **fields
    )
    assert 0 < analysis.what_if(3, "insert", "No.", rollouts=1).edits[0].likelihood.tokens <= len(' No."')
