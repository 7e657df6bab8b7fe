"""SELF-ANCHOR's form: one JSON object of plans with their reasonings, and then the final answer.

It is read as models write it: a string may hold line breaks and LaTeX, each step may have an object
of its own, and the final answer may be bare.
"""

import json
import re
from dataclasses import dataclass
from functools import reduce
from typing import Literal, NamedTuple

OPENING = '{"Step 1:'
Kind = Literal["plan", "reasoning", "answer"]
Phase = Literal["start", "pair", "key", "colon", "gap", "value", "bare", "after", "closed", "left"]

_ANSWER_KEYS = ("finalanswer", "answer")
_KEY_LETTERS = 12
_MOVES: dict[tuple[Phase, str], Phase] = {
    ("pair", '"'): "key",
    ("pair", "}"): "closed",
    ("colon", ":"): "gap",
    ("gap", '"'): "value",
    ("after", ","): "pair",
    ("after", "}"): "closed",
    ("closed", ","): "closed",
    ("closed", "{"): "pair",
}
_LABEL = re.compile(r"\s*step\s*\d+\s*[:.]", re.IGNORECASE)
# \n before a small letter is more often \neq or \nu, and \t, \b and \f nearly always start a command.
_ESCAPE = re.compile(
    r"""\\(?:["\\/]|n(?![a-z])|ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|u(?!d[89a-f]|0000)[\da-fA-F]{4})"""
)


class Form(NamedTuple):
    """Where a reader stands, after some text."""

    phase: Phase = "start"
    pairs: int = 0
    """How many are complete."""
    key: str = ""
    """The first letters of the last one."""
    is_escaped: bool = False

    @property
    def is_answer(self) -> bool:
        return self.key in _ANSWER_KEYS

    @property
    def has_answered(self) -> bool:
        """Whether the final answer is complete, and something has followed it."""
        return self.is_answer and self.phase in ("pair", "closed")

    @property
    def is_carrying_out(self) -> bool:
        """From the end of a plan to the end of its reasoning."""
        return self.phase in ("colon", "gap", "value") and not self.is_answer

    def after(self, text: str) -> Form:
        if self.phase == "value" and not self.is_escaped and '"' not in text and "\\" not in text:
            return self
        return reduce(Form._next, text, self)

    def _next(self, character: str) -> Form:
        phase, pairs, key, is_escaped = self
        if phase == "left" or self.has_answered:
            return self
        if phase in ("key", "value"):
            if character == '"' and not is_escaped:
                return Form("colon", pairs, key) if phase == "key" else Form("after", pairs + 1, key)
            is_named = phase == "key" and character.isalnum() and len(key) < _KEY_LETTERS
            return Form(
                phase, pairs, key + character.lower() * is_named, character == "\\" and not is_escaped
            )
        if phase == "start":
            return Form("pair") if character == "{" else self
        if phase == "bare":
            return Form("closed", pairs + 1, key) if character in "}\n" else self
        if character.isspace():
            return self
        if phase == "gap" and self.is_answer and character not in '"[{\\$':
            return Form("bare", pairs, key)
        following = _MOVES.get(
            (phase, character), "closed" if phase == "after" and self.is_answer else "left"
        )
        return Form(following, pairs, "" if following == "key" else key)


START = Form()


@dataclass
class Piece:
    """A plan, a reasoning or the final answer. Its places are characters of the response."""

    kind: Kind
    number: int
    start: int
    """After its quotation mark, and after a plan's "Step 2:"."""
    end: int
    close: int
    """After its closing mark, if it has one."""


def pieces_of(response: str) -> tuple[list[Piece], Form]:
    """Also where it ends."""
    pieces, form = list[Piece](), START
    for place, character in enumerate(response):
        before, form = form, form.after(character)
        if form.phase == before.phase:
            continue
        if before.phase in ("key", "value", "bare"):
            pieces[-1].end = place - (before.phase == "bare" and response[place - 1] == ",")
            pieces[-1].close = place + (character == '"')
        if form.phase == "key":
            label = _LABEL.match(response, place + 1)
            pieces.append(
                Piece("plan", form.pairs + 1, label.end() if label else place + 1, *[len(response)] * 2)
            )
        elif form.phase == "colon" and form.is_answer:
            pieces.pop()
        elif form.phase in ("value", "bare"):
            kind: Kind = "answer" if form.is_answer else "reasoning"
            pieces.append(Piece(kind, form.pairs + 1, place + (form.phase == "value"), *[len(response)] * 2))
    return pieces, form


def readable(response: str, piece: Piece) -> str:
    written = response[piece.start : piece.end]
    return _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), written).strip()


def escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
