"""Merge two edits of one story. Where they clash, both are kept."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from anchorscope.formats.story import Step, Story

_WORDS = re.compile(r"\s*\S+|\s+")

Pieces = list[str]
Resolve = Callable[[Pieces, Pieces, Pieces], Pieces]
"""Given a clash as it was, as they have it and as we have it."""


class _ClashError(Exception):
    pass


def merge_stories(base: Story, theirs: Story, ours: Story) -> dict[str, object]:
    """The fields of `theirs`, with what changed from `base` to `ours`. They may be over a limit."""
    old, their, our = ({step.id: step for step in story.steps} for story in (base, theirs, ours))
    steps = []
    for name in _merge_order(list(old), list(their), list(our)):
        if name in their and name in our:
            steps.append(_merge_step(old.get(name, Step()), their[name], our[name]))
        elif (kept := their.get(name) or our[name]) != old.get(name):  # An edit outweighs a removal.
            steps.append(kept)
    return {
        "title": merge_text(base.title, theirs.title, ours.title).replace("\n\n", " / "),
        "authors": merge_text(base.authors, theirs.authors, ours.authors).replace("\n\n", " and "),
        "introduction": merge_text(base.introduction, theirs.introduction, ours.introduction),
        "steps": steps,
    }


def _merge_step(base: Step, theirs: Step, ours: Step) -> Step:
    merged = {
        "text": merge_text(base.text, theirs.text, ours.text),
        "view": theirs.view if ours.view == base.view else ours.view,
    }
    return ours.model_copy(update=merged)


def _merge_order(base: Pieces, theirs: Pieces, ours: Pieces) -> Pieces:
    """The order of whoever moved a step, with the other's own steps after those that they followed."""
    has_moved = [name for name in ours if name in base] != [name for name in base if name in ours]
    order, other = (list(ours), theirs) if has_moved else (list(theirs), ours)
    for place, name in enumerate(other):
        if name not in order:
            order.insert(order.index(other[place - 1]) + 1 if place else 0, name)
    return order


def merge_text(base: str, theirs: str, ours: str) -> str:
    if base in (theirs, ours):
        return ours if base == theirs else theirs
    return "\n".join(_merge(base.split("\n"), theirs.split("\n"), ours.split("\n"), _merge_lines))


def _merge_lines(base: Pieces, theirs: Pieces, ours: Pieces) -> Pieces:
    try:
        words = [_WORDS.findall("\n".join(lines)) for lines in (base, theirs, ours)]
        return ["".join(_merge(words[0], words[1], words[2], _give_up))]
    except _ClashError:  # Two rewrites, mixed word by word, would be neither.
        return [*theirs, *([""] if theirs and ours else []), *ours]


def _give_up(*_: Pieces) -> Pieces:
    raise _ClashError


def _merge(base: Pieces, theirs: Pieces, ours: Pieces, resolve: Resolve) -> Pieces:
    merged: Pieces = []
    for old, their, our in _stretches(base, theirs, ours):
        if their == old:
            merged += our
        elif our in (old, their) or (our and their[-len(our) :] == our):
            merged += their  # Perhaps a save that was sent twice.
        elif old and their[: len(old)] == old and our[: len(old)] != old:
            merged += our + their[len(old) :]
        elif old and their[-len(old) :] == old and our[-len(old) :] != old:
            merged += their[: -len(old)] + our
        else:
            merged += resolve(old, their, our)
    return merged


def _stretches(base: Pieces, theirs: Pieces, ours: Pieces) -> Iterator[Sequence[Pieces]]:
    """The three texts, cut around each piece that neither edit touched."""
    texts, starts = (base, theirs, ours), [0, 0, 0]
    in_theirs, in_ours = _places(base, theirs), _places(base, ours)
    untouched = [(at, in_theirs[at], in_ours[at]) for at in sorted(in_theirs.keys() & in_ours.keys())]
    for places in [*untouched, tuple(map(len, texts))]:
        yield [text[start:at] for text, start, at in zip(texts, starts, places, strict=True)]
        yield [text[at : at + 1] for text, at in zip(texts, places, strict=True)]
        starts = [at + 1 for at in places]


def _places(base: Pieces, edited: Pieces) -> dict[int, int]:
    blocks = SequenceMatcher(None, base, edited).get_matching_blocks()
    return {old + step: new + step for old, new, size in blocks for step in range(size)}
