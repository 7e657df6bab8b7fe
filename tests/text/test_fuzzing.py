"""Seeded fuzzing of the answer, expression and sentence parsers, below their exception handlers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anchorscope import limits, same_answer, split_sentences
from anchorscope.text.answers import find_last_marked_answer
from anchorscope.text.outcomes import answer_in
from anchorscope.text.responses import response_bounds
from anchorscope.text.values import parse_answer

MATH_SYNTAX = r"""
    0 1 7 00 .0 .00 0. . .5 1e5 1e-999 9e299 0e0 171 x i e ^ _ { } ( ) [ ] , = - + * / ! : % $ \
    \frac \sqrt \log \ln \exp \tan \cot \arcsin \binom \pi \infty \overline{0} \cup \text{ \boxed{
    ٣ ² ⁻ ₂ ½ ① ０ ° cm million twenty _{16}
"""
PROSE_SYNTAX = r"""
    { } " $ $$ \[ \] \( \) * ** ` ``` . ! ? 。 … 5 1, 000 a A e.g \begin{a} \end{a} \ \u \ud83d
    Answer: \boxed{ "answer": <answer> </answer> #### 答案是 (A) <think> </think>
"""
MATH_TOKENS = [*MATH_SYNTAX.split(), " ", "\0"]
PROSE_TOKENS = [
    *PROSE_SYNTAX.split(),
    *" \n\r\t",
    "The answer is ",
    "Final answer",
    '{"Step 1:',
    '": "',
    '", "',
]
OPERANDS = ["0", ".0", "1", "-1", "0.5", "i", "e", r"\pi", "x", "170", "699", "1e299", "1e-300"]
UNARY_FORMS = [
    r"\sqrt{%s}",
    "(%s)!",
    "x_{%s}",
    r"\ln(%s)",
    r"\exp(%s)",
    r"\tan(%s)",
    r"\csc(%s)",
    r"\arccos(%s)",
]
BINARY_FORMS = [
    "(%s-%s)",
    "%s/%s",
    "{%s}^{%s}",
    r"\sqrt[%s]{%s}",
    r"\log_{%s}(%s)",
    r"\binom{%s}{%s}",
    "%s=%s",
]


def build_text_strategy(tokens, max_size):
    return st.lists(st.sampled_from(tokens), min_size=1, max_size=max_size).map("".join)


def extend_expressions(operands):
    return st.one_of(
        st.builds(str.__mod__, st.sampled_from(UNARY_FORMS), operands),
        st.builds(str.__mod__, st.sampled_from(BINARY_FORMS), st.tuples(operands, operands)),
    )


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (".0", "0"),
        ("$.00", "0 dollars"),
        ("-.000", "0"),
        ("2+.0", "2"),
        (".0%", "0%"),
        ("(.0, .50)", "(0, 1/2)"),
    ],
)
def test_decimal_without_integer_part_equals_its_value(answer, expected):
    assert same_answer(answer, expected)
    assert not same_answer(answer, "1")


def test_division_by_decimal_zero_is_parsed_as_text():
    assert parse_answer("1/.0").value == "1/.0"


@settings(max_examples=600)
@given(
    st.one_of(
        build_text_strategy(MATH_TOKENS, 8),
        st.recursive(st.sampled_from(OPERANDS), extend_expressions, max_leaves=6),
        build_text_strategy(MATH_TOKENS, 3).map(lambda text: (text * 100)[: limits.ANSWER_CHARACTERS]),
    )
)
def test_answer_key_ignores_surrounding_whitespace(answer):
    assert parse_answer(f" {answer}\n") == parse_answer(answer)


@settings(max_examples=400)
@given(
    st.one_of(
        build_text_strategy(PROSE_TOKENS, 25),
        build_text_strategy(PROSE_TOKENS, 3).map(lambda text: text * 100),
    ),
    st.booleans(),
)
def test_response_parsers_return_valid_answers_and_bounds(response, in_form):
    for answer in (find_last_marked_answer(response), answer_in(response, "", in_form=in_form)):
        assert answer is None or 0 < len(answer) <= limits.ANSWER_CHARACTERS
    assert all(0 <= bound <= len(response) for bound in response_bounds(response, "", in_form=in_form))
    assert "".join(split_sentences(response)) == response
