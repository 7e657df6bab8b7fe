"""The reader of SELF-ANCHOR's form, against Python's JSON parser."""

import json
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorscope.methods.steering import SelfAnchor, walk
from anchorscope.strategies import Anchoring
from anchorscope.text.editing import edited_sentences
from anchorscope.text.outcomes import answer_in
from anchorscope.text.plans import pieces_of, readable
from anchorscope.text.responses import response_bounds

texts = st.text(st.sampled_from('ab "\\{}[]:,\né😀'), max_size=12)
QUESTION = (1, 2)


@st.composite
def responses(draw):
    steps = {
        f"Step {n}: {plan}": said
        for n, (plan, said) in enumerate(draw(st.lists(st.tuples(texts, texts), min_size=1, max_size=4)), 1)
    }
    style = {"indent": draw(st.sampled_from([None, 0, 2])), "ensure_ascii": draw(st.booleans())}
    separators = draw(st.sampled_from([(",", ":"), (", ", ": "), (" ,", " : ")]))
    return json.dumps(steps | {"Final answer": draw(texts)}, separators=separators, **style)


def strings_in(response):
    """Each key's and value's characters, without its quotation marks, as the JSON parser finds them."""
    spans, place = [], 0
    while (start := response.find('"', place)) >= 0:
        place = json.decoder.scanstring(response, start + 1)[1]
        spans.append((start + 1, place - 1))
    return spans


@given(responses())
def test_pieces_are_the_strings_that_a_json_parser_finds(response):
    (pieces, form), (*steps, (_, answer)) = pieces_of(response), json.loads(response).items()
    expected = [
        part for key, said in steps for part in (("plan", key.partition(":")[2]), ("reasoning", said))
    ]
    found = [(piece.kind, json.loads(f'"{response[piece.start : piece.end]}"')) for piece in pieces]
    assert (found, form.has_answered) == ([*expected, ("answer", answer)], True)


@given(responses(), st.data())
def test_the_anchor_follows_the_parsers_spans_however_tokens_fall(response, data):
    edges = sorted(
        {0, len(response), *data.draw(st.lists(st.integers(0, len(response)), min_size=len(response) // 3))}
    )
    tokens, first = [response[start:end] for start, end in pairwise(edges)], 10
    guides = walk(
        SelfAnchor(Anchoring(), QUESTION, tokens.__getitem__, first), range(len(tokens)), [None] * len(tokens)
    )
    strings = strings_in(response)[:-2]
    for guide, written in zip(guides, edges, strict=True):
        expected = [QUESTION]
        for (start, end), (_, reasoning_end) in zip(strings[::2], strings[1::2], strict=True):
            if end < written <= reasoning_end:
                own = [first + at for at, (a, b) in enumerate(pairwise(edges)) if a < end and b > start]
                expected.append((own[0], own[-1] + 1))
        assert list(guide.streams[1].hidden) == expected


@given(st.text(st.sampled_from('{}"\\:, \nStep1Finalswer'), max_size=60))
def test_any_text_splits_in_order_and_within_itself(text):
    bounds = response_bounds('{"Step 1:' + text, "", in_form=True)
    assert bounds == sorted(bounds)
    assert bounds[-1] <= len(text) + 9


def test_text_that_leaves_the_form_is_kept_as_prose_with_only_the_question_anchored():
    response = '{"Step 1: Add": "It is 4." Oh, I should just talk. The answer is 4."}'
    bounds = response_bounds(response, "", in_form=True)
    assert [response[a:b] for a, b in pairwise(bounds)] == [
        ' Add"',
        ': "It is 4."',
        " Oh, I should just talk.",
        ' The answer is 4."}',
    ]
    guide = walk(SelfAnchor(Anchoring(), QUESTION, chr, 5), [*map(ord, response)], [-1.0] * len(response))[
        -20
    ]
    assert (guide.streams[1].hidden, answer_in(response, "", in_form=True)) == ((QUESTION,), "4")


@pytest.mark.parametrize(
    ("ending", "answer"),
    [
        (', "Final answer": "18"}', "18"),
        ('}\n{"Final answer": 1,200}', "1200"),
        (r', "final_answer": "\boxed{\frac{1}{2}}"}', r"\frac{1}{2}"),
        (r', "Final answer": \boxed{7}}', "7"),
        (', "Final answer": "B) 12"}', "B"),
        (', "Final answer": "She has 18 apples left over."}', None),
        ("}", None),
        (', "Final answer": 20 dollars"}', "20 dollars"),
        (' So: {"Final answer: 110"', "110"),
        (' So: {"Final answer: 5}', "5"),
        (' So: {"Final answer: 44.25."}', "44.25"),
        (' So: {"Final answer": "7"}', "7"),
    ],
)
def test_the_final_answer_is_read_as_models_write_it(ending, answer):
    assert answer_in('{"Step 1: Add": "So 3."' + ending, "", in_form=True) == answer


def test_latex_survives_and_escapes_are_undone():
    response = r'{"Step 1: Use \"x\"": "2 \times 3 \neq 5\nSo \u00e9 \ud83d"}'
    assert [readable(response, piece) for piece in pieces_of(response)[0]] == [
        'Use "x"',
        "2 \\times 3 \\neq 5\nSo é \\ud83d",
    ]


@given(responses(), texts.map(str.strip).filter(bool), st.data())
def test_a_rewrite_stays_valid_json(response, text, data):
    bounds = response_bounds(response, "", in_form=True)
    sentences = [response[start:end] for start, end in pairwise(bounds)]
    index = data.draw(st.integers(0, len(sentences) - 1))
    new = edited_sentences(response[: bounds[0]], sentences, index, "rewrite", text, in_form=True)
    ends = list(accumulate(map(len, sentences), initial=bounds[0]))
    pairs = json.loads(response[: ends[index]] + new[0] + response[ends[index + 1] :], object_pairs_hook=list)
    strings = [part for pair in pairs for part in pair]
    assert text in strings[index if index < len(sentences) - 1 else -1]
