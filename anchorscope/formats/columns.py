"""Which of a table's columns holds each part of a problem."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_Groups = tuple[tuple[str, ...], ...]
# For each part, groups of names: a later group is used only where a row has none of an earlier one.
_NAMES: dict[str, _Groups] = {
    "question": (("question", "problem"), ("prompt", "input")),
    "answer": (
        ("gt answer", "ground truth", "reference answer", "correct answer"),
        ("answer", "correct", "final answer"),
        ("reference", "target", "solution"),
    ),
    "options": (("options", "choices"),),
    "trace": (("trace",), ("response", "completion")),
    "domain": (("domain",), ("subject",), ("category",), ("topic",), ("type",)),
    "difficulty": (("difficulty",), ("level",)),
    "hint": (("hinted answer",),),
}
_NUMBERING = {"", "#", "id", "no", "number", "index"}
LETTER_COLUMN = re.compile(r"(?:option |choice )?([a-j])")
TRUTH = {"true": "yes", "false": "no", "yes": "yes", "no": "no"}


class RowError(Exception):
    """Goes on from "Row 7 of FILE"."""


@lru_cache(1024)
def plain_name(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|[#?]", name.lower()))


class Columns:
    def __init__(self, named: Mapping[str, str]) -> None:
        self._named, taken = named, {*named.values()}
        self._groups: dict[str, _Groups] = {
            part: tuple(tuple(name for name in group if name not in taken) for group in groups)
            for part, groups in _NAMES.items()
        } | {part: ((name,),) for part, name in named.items()}
        self._wanted = {name for groups in self._groups.values() for group in groups for name in group}
        self._matched = lru_cache(64)(self._match)
        self.used: dict[str, str] = {}

    def is_wanted(self, name: str) -> bool:
        return plain_name(name) in self._wanted or bool(LETTER_COLUMN.fullmatch(plain_name(name)))

    def _match(self, names: tuple[str, ...]) -> dict[str, list[list[str]]]:
        """For each part that these columns have, its groups."""
        found = {
            part: present
            for part, groups in self._groups.items()
            if (
                present := list(
                    filter(None, ([n for n in names if plain_name(n) in group] for group in groups))
                )
            )
        }
        # A column that is not understood may well be the answers.
        has_unknown = any(not self.is_wanted(name) and plain_name(name) not in _NUMBERING for name in names)
        needed = ["question", *["answer"] * has_unknown, *self._named]
        if lacking := [part for part in needed if part not in found and self._named.get(part) != "none"]:
            listed = ", ".join(repr(name[:40]) for name in list(filter(None, names))[:20])
            raise RowError(
                f"needs a column for the {lacking[0]}, and has {listed}. Name one with --{lacking[0]}-column."
            )
        return found

    def cells(self, row: dict[str, Any]) -> dict[str, Any]:
        """By part, those that are filled."""
        cells = {}
        for part, groups in self._matched(tuple(row)).items():
            for group in groups:
                if filled := [name for name in group if row[name] not in (None, "")]:
                    if part != "options" and any(row[name] != row[filled[0]] for name in filled[1:]):
                        choice = " or ".join(map(repr, filled))
                        raise RowError(f"could have its {part} in {choice}. Say which with --{part}-column.")
                    cells[part] = row[filled[0]]
                    if part == "trace" and self._may_be_a_grade(cells.get("answer")):
                        raise RowError(
                            f"has {self.used['answer']!r}, which may be its trace's grade. "
                            "Name the answers' column, or `none`, with --answer-column."
                        )
                    self.used.setdefault(part, filled[0])
                    break
        return cells

    def _may_be_a_grade(self, answer: Any) -> bool:
        is_guessed = "answer" not in self._named and plain_name(self.used.get("answer", "")) == "correct"
        return is_guessed and str(answer).strip().lower() in (*TRUTH, "0", "1")
