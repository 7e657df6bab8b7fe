import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorscope import extract_answer
from tests.shared import cases, require


@pytest.mark.parametrize("case", cases("extract-answer.jsonl"))
def test_shared_case(case):
    assert extract_answer(require(case)["text"]) == case["answer"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("The final answer is $\\boxed{5}$. I hope the answer is correct.", "5"),
        ("**Final Answer**\n\\[\n\\boxed{\\{1, 2\\}}\n\\]", "\\{1, 2\\}"),
        ("Final answer:\n\\[ x^2 + 1 \\]", "x^2 + 1"),
        ("\\boxed{3}. No wait, the answer is 4.", "4"),
        ("The answer is 4. No wait: \\fbox{3}", "3"),
        ("So \\boxed 7 it is.", "7"),
        ("We get \\boxed{12}. The answer is positive, as expected.", "12"),
        ("The answer is 1.25. The answer is rounded to 2 decimals.", "1.25"),
        ("\\boxed{A}. No, the answer is B.", "B"),
        ("The answer is: \n\n- 42", "42"),
        ("The answer is 72 clips altogether in April and May.", "72"),
        ("\\boxed{\\text{(B)}}", "B"),
        ("\\boxed{7}, so I write \\boxed{}.", "7"),
        ("The answer is **3.5**.", "3.5"),
        ("The answer is $\\frac{1}{2}$.", "\\frac{1}{2}"),
        ("The answer is -12, because 3 - 15 = -12.", "-12"),
        ("The answer is 26 rolls.", "26 rolls"),
        ("So the answer is Paris.", "Paris"),
        ("The answer is simply 5.", "5"),
        ("The answer is therefore approximately 3.14.", "3.14"),
        ("The answer is unjust enrichment.", "unjust enrichment"),
        ("The answer is Much Ado About Nothing.", "Much Ado About Nothing"),
        ("The correct answer is (B) 42 metres.", "B"),
        ("The correct option is D.", "D"),
        ("Answer: Yes, since 7 divides it.", "Yes"),
        ("Final Answer:\n\n42\n\nI hope that helps.", "42"),
        ("Work.\r\n#### 1,250\r\n", "1250"),
        ('{"final_answer": 12}', "12"),
        ('{"Final answer": "\\\\frac{1}{2}"}', "\\frac{1}{2}"),
        ("<answer> 9 </answer>", "9"),
        ("所以答案是 18。", "18"),
        ("Maybe \\boxed{1}.\n</think>\nIt is \\boxed{2}.", "2"),
        (
            "<|channel|>analysis<|message|>\\boxed{1}<|end|><|start|>assistant<|channel|>final"
            "<|message|>Answer: 2",
            "2",
        ),
    ],
)
def test_takes_the_last_marked_answer(text, answer):
    assert extract_answer(text) == answer


@pytest.mark.parametrize(
    "text",
    [
        "",
        "So she has 18 left.",
        "#### Step 3\nAdd 5.",
        "#### 2. Add the two",
        "<think>The answer is \\boxed{5}.",
        "<think>The answer is \\boxed{5}.</think> Let me write it up. It has 5 bits.",
        "Let me check whether the answer is 5.",
        "The answer is not 5.",
        "The answer is the sum of 3 and 4.",
        "Final Answer: Mia has 13 pencils left.",
        "Answer: First we add 3 and 4 to get the total.",
        "The answer is",
        "Final answer:\n\n1. The total is 42",
        pytest.param("\\boxed{" * 20_000, id="unclosed boxes"),
    ],
)
def test_prose_and_unfinished_thinking_hold_no_answer(text):
    assert extract_answer(text) is None


@given(
    st.lists(
        st.sampled_from(["\\boxed", "{", "}", "Answer:", " the answer is ", "$", "*", "5", "\n", "\\", '"'])
    )
)
def test_an_answer_is_never_blank(pieces):
    answer = extract_answer("".join(pieces))
    assert answer is None or answer == answer.strip() != ""
