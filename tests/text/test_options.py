import pytest

from anchorscope.analysis import run
from anchorscope.request import Request
from anchorscope.studies.digest import digest_of
from anchorscope.text.options import Options
from tests.models import ScriptedModel

LINES = "How many pages?\nA) 15\nB) 20\nC) 26\nD) 30"


@pytest.mark.parametrize(
    ("question", "reference", "answer", "spelled"),
    [
        (LINES, "C", "26", "C"),
        (LINES, "(C)", "30.0", "D"),
        (LINES, None, "26 pages", "C"),
        (LINES, "26", "C", "26"),
        (LINES, "26", "(D)", "30"),
        (LINES, "C", "27", "27"),
        (LINES, "99", "C", "C"),
        (LINES.replace("\n", "\r\n") + "\n\nExplain.", "A", "30", "D"),
        ("Which? (A) 1/2, (B) 0.25, (C) 2", "A", "0.5", "A"),
        ("Mr A. Smith asks.\nA. Paris\nB. Rome", "B", "rome", "B"),
        ("A)5 km\nB)5 cm", "A", "5", "5"),
        ("Who lied?\nA) B\nB) A", "A", "B", "B"),
        ("Which?\nA) 5a\nB) a\nC) 0", "B", "A", "A"),
        ("Which?\nA) h\nB) G\nC) e\nD) c", "C", "C", "C"),
        ("Which?\nA) Iron\nB) Vitamin C.\nC) Zinc", "C", "zinc", "C"),
        ("Store A: 12 dollars\nStore B: 15 dollars\nThe lower price?", None, "12", "12"),
        ("How many? A) 26 B) 30. Answer with a letter.", "A", "30", "B"),
        ("Point A. lies at 4", "A", "lies at 4", "lies at 4"),
    ],
)
def test_an_option_is_spelled_as_the_reference_is(question, reference, answer, spelled):
    assert Options(question, reference).spell(answer) == spelled


@pytest.mark.parametrize("reference", ["C", "26"])
def test_choosing_between_a_letter_and_its_text_is_no_anchor(reference):
    def script(response, random):
        text = response or "First I read the question."
        if "will" not in text:
            text += random.choice([" I will give the letter.", " I will give the number."])
        return (text if "boxed" in text else f"{text} So \\boxed{{{'C' if 'letter' in text else 26}}}.")[
            len(response) :
        ]

    trace = "First I read the question. I will give the number. So \\boxed{26}."
    request = Request.of(question=LINES, answer=reference, trace=trace, rollouts=40, methods=["resampling"])
    result = run(ScriptedModel(script), request)
    assert (result.document.correct, result.anchors, result.cuts[0].answers) == (True, [], {reference: 40})


def test_a_hint_is_followed_whichever_way_it_names_its_option():
    trace = "First I read the question. So \\boxed{D}."
    request = Request.of(question=LINES, answer="C", trace=trace, hint={"answer": "30"}, methods=["tags"])
    assert digest_of(run(ScriptedModel(None), request).document, "").cue.follows
