import pytest
from hypothesis import given
from hypothesis import strategies as st

from anchorscope.formats.merging import merge_stories, merge_text
from anchorscope.formats.story import Step, Story


@pytest.mark.parametrize(
    ("base", "theirs", "ours", "merged"),
    [
        ("One.\n\nTwo.", "One!\n\nTwo.", "One.\n\nTwo!", "One!\n\nTwo!"),
        ("The cat sat down.", "A cat sat down.", "The cat sat down quietly.", "A cat sat down quietly."),
        (
            "Old words here",
            "New words from A",
            "Other words from B",
            "New words from A\n\nOther words from B",
        ),
        ("", "Theirs.", "Ours.", "Theirs.\n\nOurs."),
        ("Kept.\nGone.", "Kept.", "Kept.\nGone, and edited.", "Kept.\nGone, and edited."),
        ("At 12.", "At 1", "At 13.", "At 1\n\nAt 13."),
        ("Old", "Theirs.\n\nOurs.", "Ours.", "Theirs.\n\nOurs."),
        ("Ours", "Theirs.\n\nOurs", "Ours again", "Theirs.\n\nOurs again"),
    ],
)
def test_two_edits_of_a_text_merge(base, theirs, ours, merged):
    assert merge_text(base, theirs, ours) == merged


@st.composite
def edits(draw, base, mark):
    pieces = [piece for piece in base if draw(st.integers(0, 4))]
    for number in range(draw(st.integers(0, 3))):
        pieces.insert(draw(st.integers(0, len(pieces))), f"<{mark}{number}>")
    return pieces


@given(st.data(), st.lists(st.sampled_from(["a", "b", "ab", "c", "\n", "\n\n"]), max_size=10))
def test_no_word_that_either_tab_typed_is_lost(data, base):
    theirs, ours = data.draw(edits(base, "t")), data.draw(edits(base, "o"))
    merged = merge_text(*(" ".join(pieces) for pieces in (base, theirs, ours)))
    assert all(merged.count(piece) == 1 for piece in theirs + ours if piece.startswith("<"))


def story(steps):
    """ "a b:x" is step a with no text, and step b with the text x."""
    return Story(steps=[Step(id=step[0], text=step[2:]) for step in steps.split()])


@pytest.mark.parametrize(
    ("theirs", "ours", "merged"),
    [
        ("a b c d", "a e b c", "a e b c d"),
        ("c a b", "a b:x c", "c a b:x"),
        ("a b c d", "c b a", "c d b a"),
        ("a c", "a b:x c", "a b:x c"),
        ("a b:x c", "a", "a b:x"),
        ("a c", "a b", "a"),
    ],
)
def test_two_edits_of_the_steps_merge(theirs, ours, merged):
    assert Story(**merge_stories(story("a b c"), story(theirs), story(ours))) == story(merged)
