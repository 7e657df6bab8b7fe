"""A trace's own numbers and words, for a case study to cite."""

import re

from anchorscope.formats.document import Document
from anchorscope.formats.parts import Estimate
from anchorscope.formats.story import PinnedView, TraceRevision

REWARD = "correct"
_MARKDOWN = re.compile(r"[\\`*_\[\]<>$]")


def view(*documents: Document, **settings: str | int) -> PinnedView:
    return PinnedView(
        traces=[TraceRevision(id=document.id, revision=document.revision or 1) for document in documents],
        settings={name: str(value) for name, value in settings.items()},
    )


def said(document: Document, sentence: int) -> str:
    words = " ".join(document.sentences[sentence].readable.split())
    return "“" + _MARKDOWN.sub(r"\\\g<0>", words) + "”"


def said_in_passing(document: Document, sentence: int) -> str:
    """Without its full stop, for the middle of a sentence."""
    return re.sub(r"\.”$", "”", said(document, sentence))


def measured(estimate: Estimate | None) -> Estimate:
    assert estimate is not None, "A case study cites only what was measured."
    return estimate


def value(document: Document, cut: int) -> str:
    return f"{measured(document.cuts[cut].value[REWARD]).estimate:.0%}"


def share(document: Document, cut: int) -> str:
    observed = document.cuts[cut].observed[REWARD]
    return f"{observed.successes} of {observed.trials}"


def points(change: Estimate | None) -> str:
    """Such as "+33 points (+19 to +47)"."""
    known = measured(change)
    middle, low, high = (_signed(number) for number in (known.estimate, known.low, known.high))
    return f"{middle} points ({low} to {high})"


def _signed(number: float) -> str:
    whole = round(100 * number)
    return f"{whole:+}".replace("-", "−") if whole else "0"
