from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorscope import same_answer
from anchorscope.text.groups import AnswerGroups
from tests.shared import cases, require


@pytest.mark.parametrize("case", cases("same-answer.jsonl"))
def test_shared_case(case):
    require(case)
    assert same_answer(case["a"], case["b"]) is same_answer(case["b"], case["a"]) is case["same"]


SAME = r"""
    \tfrac{6}{8} | .75
    1.25E+03 | 1250
    -\frac{1}{2} | \frac{-1}{2}
    -2\frac{1}{4} | -2.25
    4 1/2 | 4½
    0.\overline{3} | 1/3
    1.5 \times 10^{3} | 1.5e3
    1\,000\,000 | 1 million
    \$1,250.50 | 1250.5 dollars
    $18 | 18
    $\frac{1}{2}$ | 0.5
    2^{10} | 1024
    2³ | 8
    5! | 120
    \binom{5}{2} | 10
    \sqrt{8} | 2\sqrt2
    \sqrt[3]{-8} | -2
    √2/2 | \sin\frac{\pi}{4}
    2π | 2 \pi
    \log_2 8 | 3
    (x+1)^2 | x^2 + 2x + 1
    2xy | 2yx
    3 + 4i | 4i+3
    f(x) = 2x | 2x
    9 * 2 = 18 | 18
    2x + 3y = 6 | 6 = 3y + 2x
    5 cm | 5\,\text{centimetres}
    5cm | 5
    25 \text{ cm}^2 | 25 square centimeters
    60 mph | 60 miles per hour
    3 boxes | 3 box
    2 inches | 2 in
    45° | 45 degrees
    50\% | 50 percent
    1011_2 | 1011_{2}
    1011₂ | 1011
    4:30 PM | 4:30 p.m.
    twenty-one | 21
    (\frac{1}{2}, 3) | (0.5,3)
    \{1, 2\} | \{2,1\}
    1, -2 | -2 and 1
    (-\infty, 0) \cup (1, \infty) | (1,∞) ∪ (-∞,0)
    x \le 3 | x ≤ 3
    \textbf{(C)} | c
    B) 42 | Option B
    True | yes
    New York | \text{new york}
    Mia has 13 pencils left | 13
    9^9^9^9 | 9^9^9^9
"""
DIFFERENT = r"""
    2x | 2
    2\pi | 2
    5 million | 5
    5 or 6 | 5
    5 squared | 5
    2 thirds | 2
    5 cm | 5 cm^2
    $5 | 5 cents
    50\% | 0.5
    4:30 am | 4:30 pm
    no | on
    -7 | 7
    2^{200} | 2^{200} + 1
    10^{400} | 10^{401}
    10^{-400} | 0
    \pi | 3.14159265358979
    \log 100 | \ln 100
    x^2 | y^2
    x_1 | x_2
    x < 3 | x \le 3
    x = 1, y = 2 | x = 2, y = 1
    (1,250) | 1250
    1 2 | 12
    2³ | 23
    1/0 | 2/0
    Mia has more than 13 pencils | 13
    9^9^9^9 | 9^9^9^8
"""


def pairs(table):
    return [line.strip().split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("a", "b"), pairs(SAME))
def test_one_value_written_two_ways(a, b):
    assert same_answer(a, b)
    assert same_answer(b, a)


@pytest.mark.parametrize(("a", "b"), pairs(DIFFERENT))
def test_lookalikes_stay_apart(a, b):
    assert not same_answer(a, b)
    assert not same_answer(b, a)


@pytest.mark.parametrize(
    "hostile",
    [
        "9^{9^{9^{9}}}",
        "999999999!",
        "1e999^{1e299}",
        "\\exp(10^{200})",
        "\\sin(10^{99}i)",
        "(" * 240 + "1" + ")" * 240,
        "\\sqrt" * 99,
        "\\frac{" * 80,
        "\\binom{10^{99}}{10^{98}}",
        pytest.param("9" * 100_000, id="a long number"),
    ],
)
def test_explosive_maths_equals_only_itself(hostile):
    assert same_answer(hostile, hostile)
    assert not same_answer(hostile, "2")


def test_an_answer_is_never_run_as_code(tmp_path):
    assert not same_answer(f"__import__('pathlib').Path('{tmp_path}/ran').touch()", "None")
    assert not (tmp_path / "ran").exists()


@given(st.fractions(max_denominator=10**6), st.fractions(max_denominator=10**6), st.integers(1, 99))
def test_fractions_agree_with_exact_arithmetic(a: Fraction, b: Fraction, factor):
    unreduced = f"\\frac{{{a.numerator * factor}}}{{{a.denominator * factor}}}"
    assert same_answer(unreduced, str(a))
    assert same_answer(unreduced, str(b)) == (a == b)


MATHS = r"1 0 2.5 x i ^ _ { } ( ) [ ] , = - / ! \frac \sqrt \log \tan \cot \binom \pi % $ cm \ ٣ ²"


@given(st.one_of(st.text(), st.lists(st.sampled_from(MATHS.split()), max_size=12).map("".join)))
def test_every_text_equals_itself(text):
    assert same_answer(text, text)


def grouped(answers, reference=None):
    labels = AnswerGroups(answers, reference).labels
    return {frozenset(a for a in answers if labels[a] == label) for label in labels.values()}


def test_a_bare_number_joins_the_only_unit_seen():
    assert grouped(["5", "5 cm", "6"]) == {frozenset({"5", "5 cm"}), frozenset({"6"})}


def test_a_bare_number_between_two_units_stands_alone():
    assert len(grouped(["5", "5 cm", "5 km"])) == 3


def test_a_bare_number_joins_the_unit_of_the_reference():
    groups = AnswerGroups(["5", "5 cm", "5 km"], reference="5 kilometres")
    assert groups.labels == {"5": "5 kilometres", "5 km": "5 kilometres", "5 cm": "5 cm"}
    assert groups.matching("5 kilometres") == {"5 kilometres"}


def test_a_bare_reference_accepts_any_unit():
    assert len(AnswerGroups(["26", "26 rolls", "26 buns", "27"], "26").matching("26")) == 3


@given(st.permutations(["5", "5.0", "5 cm", "10/2", "6 m", "6", "6 km", "yes", "Yes."]))
def test_groups_and_labels_do_not_depend_on_order(answers):
    assert AnswerGroups(answers).labels == AnswerGroups(sorted(answers)).labels
