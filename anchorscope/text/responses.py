"""A response's sentences, whether it is prose or in SELF-ANCHOR's form."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from anchorscope.text.plans import Piece, pieces_of, readable
from anchorscope.text.sentences import MIN_CHARACTERS, Steps, sentence_bounds, step_bounds
from anchorscope.text.thinking import divide
from anchorscope.text.tokens import Tokenized


def response_bounds(
    response: str, prompt: str, steps: Steps = "sentences", *, in_form: bool = False
) -> list[int]:
    """Where each sentence starts, and then where the last one ends."""
    if in_form and (pieces := pieces_of(response)[0]):
        return [pieces[0].start, *_form_ends(response, pieces)]
    parts = divide(response, prompt)
    return [len(parts.opening) + end for end in step_bounds(parts.reasoning, steps)]


def sentence_cuts(
    response: Tokenized, prompt: str, steps: Steps = "sentences", *, in_form: bool = False
) -> list[tuple[int, int]]:
    """Each cut of a response, as (tokens, characters)."""
    return sorted(
        {response.snap(end) for end in response_bounds(response.text, prompt, steps, in_form=in_form)}
    )


def _form_ends(response: str, pieces: Sequence[Piece]) -> list[int]:
    """What follows the form is prose."""
    last = pieces[-1].close
    is_prose = len(response[last:].strip()) >= MIN_CHARACTERS
    return [
        *(piece.close for piece in pieces),
        *(last + end for end in sentence_bounds(response[last:])[1:] if is_prose),
    ]


def sentences_after(prompt: str, prefix: str, continuation: str, *, in_form: bool) -> list[tuple[int, str]]:
    """Those of a continuation's reasoning: where each starts in it, and what it says."""
    response = prefix + continuation
    if in_form and (pieces := pieces_of(response)[0]):
        said = {piece.close: readable(response, piece) for piece in pieces}
        bounds = [len(prefix), *(end for end in _form_ends(response, pieces) if end > len(prefix))]
        return [
            (start - len(prefix), said.get(end, response[start:end].strip()))
            for start, end in pairwise(bounds)
        ]
    parts = divide(response, prompt)
    start = max(0, len(parts.opening) - len(prefix))
    reasoning = parts.reasoning[max(0, len(prefix) - len(parts.opening)) :]
    return [
        (start + first, reasoning[first:end].strip()) for first, end in pairwise(sentence_bounds(reasoning))
    ]


def pieces_by_sentence(opening: str, sentences: Sequence[str]) -> list[Piece | None]:
    """None for a sentence that is outside the form."""
    ends, found = list(accumulate(map(len, sentences), initial=len(opening))), dict[int, Piece]()
    for piece in pieces_of(opening + "".join(sentences))[0]:
        index = bisect_left(ends, piece.close, 1) - 1
        if piece.end < ends[-1] or index not in found:  # A token can close one piece and open the next.
            found[index] = piece
    return [found.get(index) for index in range(len(sentences))]
