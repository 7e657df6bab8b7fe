import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorscope import split_sentences
from anchorscope.text.sentences import step_bounds
from tests.shared import cases, require


def stripped(text):
    return [sentence.strip() for sentence in split_sentences(text)]


@pytest.mark.parametrize("case", cases("sentences.jsonl"))
def test_shared_case(case):
    assert stripped(require(case)["text"]) == case["sentences"]


@pytest.mark.parametrize(
    "marked",
    [
        "It costs $5 now.| That is cheap.| She then pays $3 more.",
        "The book costs $12.| The pen costs $3.| Together that is $15.",
        "It costs $5 in all.| Let $x$ be the rest.",
        "We have $ a = 2. B = 3 $ in this case.| That settles the matter.",
        "We know \\(x = 1. Y = 2\\) holds here.| That settles the matter.",
        "So we get $$a = 1.\n\nb = 2.$$ in the end.| That settles the matter.",
        "The system is:\n\n$$\na = 1. \\\\[2pt]\nb = 2.\n$$\n\n|Now solve the first one.",
        "We align them:\n\\begin{align*}\na &= 1. \\\\\nb &= 2.\n\\end{align*}\n|Now solve the first one.",
        "Call `os.path. Join` to do it.| That settles the matter.",
        "Here is the code.\n|```\nx = 1. Then y\n\nnever closed. Still code",
        "It is prime, i.e. Only one divides it.| See Fig. 3 and Eq. 2 for that.",
        "We buy pens, books, etc. and then leave.| We buy ink, paper, etc.| Then we leave.",
        "They leave at 9 a.m. on Monday.| They arrive at 5 p.m.| Then they rest.",
        "The U.S. Navy has many ships.| It is in the U.S.| So the answer is yes.",
        "The book is by J. K. Rowling herself.| John F. Kennedy was not its author.",
        "The line meets it at point A.| Then it goes on to B.| Tom draws that line.",
        "That leaves Option B.| Therefore we are done.",
        "There are n! ways to do so.| That makes (n-1)! in a circle.| What a number that is!| Let me go on.",
        "We count 1, 2, ... up to ten.| Let me think...| Maybe that is wrong.",
        'He said "stop right there."| Then he walked off.',
        "Is the number prime?| Let me test it.",
        "### Step 10. Add up the totals\n|**2.** Subtract the rest of it\n|  - b. Then halve what is left",
        "The total is 12.| The rest is 3.",
        "So we have $x = 3.$| Then \\(y = 4.\\)| That settles the matter.",
        "the first part is done.| now for the second part",
        "这个数是质数吗？我们需要检查一下！|它只能被一和它自己整除。",
        "The total is eighteen. Done.",
        "So 30+13=43. Still 43. \n\n|Wait, is there a quicker way?",
        "The total is eighteen.\n\n|Wait.\n\nIs there a quicker way?",
        "The total is eighteen.| Next:\n\nWe halve that total.",
    ],
)
def test_splits_only_at_the_marks(marked):
    assert split_sentences(marked.replace("|", "")) == marked.split("|")


def test_paragraph_that_ends_with_a_fragment_keeps_its_cut():
    first_paragraph = "So 30+13=43. Still 43.\n\n"
    text = first_paragraph + "Wait, is there a quicker way?"
    assert step_bounds(text, "paragraphs") == [0, len(first_paragraph), len(text)]


def test_line_breaks_close_a_sentence_and_spaces_open_one():
    text = "The first one ends here.  \n\n  The second is indented.  The third follows."
    assert split_sentences(text) == [
        "The first one ends here.  \n\n",
        "  The second is indented.",
        "  The third follows.",
    ]


PIECES = [
    "Some words here",
    ".",
    "!",
    "?",
    " ",
    "\n",
    "\r\n",
    "$",
    "$$",
    "\\[",
    "\\]",
    "```",
    "e.g.",
    "1.",
    "。",
    "A",
]


@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=40).map("".join)))
def test_nothing_is_lost_and_no_fragment_stands_alone(text):
    sentences = split_sentences(text)
    assert "".join(sentences) == text
    assert len(sentences) <= 1 or all(len(sentence.strip()) >= 10 for sentence in sentences)


@pytest.mark.parametrize("piece", [".", " ", "\n", "$", "\\[", "\\(", "`", "\\begin{a}", ". ", "$1 "])
def test_a_long_run_of_one_mark_is_split_losslessly(piece):
    text = "It starts well. " + piece * 50_000 + "x"
    assert "".join(split_sentences(text)) == text
