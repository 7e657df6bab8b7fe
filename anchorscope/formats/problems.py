"""A set of problems, from what the cells of a table mean."""

import ast
import json
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from anchorscope import limits
from anchorscope.errors import InputError
from anchorscope.formats.columns import LETTER_COLUMN, TRUTH, Columns, RowError, plain_name
from anchorscope.formats.records import Records, read_parquet, read_records
from anchorscope.text.answers import extract_answer

_NUMBER = re.compile(r"-?\d{1,9}(?:[.,]\d+)?")
_WORDED_DIFFICULTY = {"easy": 1.0, "medium": 2.0, "hard": 3.0}
_ACCOUNTING = re.compile(r"\([$€£]?[\d.,]+\)|[\d.,]+-")
_DOMAIN_CHARACTERS = 200
_LABEL = re.compile(r"\(?([A-Za-z])[).:] *")
_CONTROL = re.compile(r"[\0-\x09\x0b-\x1f]")
_DECIMAL_COMMA = re.compile(r"[-−]?\d+,\d+ ?%?")
_MAY_BE_THOUSANDS = re.compile(r"[-−]?[1-9]\d{0,2}[,.]\d{3}")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# What a spreadsheet leaves of 3/4, of a long number, and of a cell that starts with = or -.
_MANGLED = re.compile(
    rf"\d\d?-{_MONTH}|{_MONTH}-\d\d|\d\.\d{{5}}E\+\d\d|#(?:N/A|DIV/0!|[A-Z]+[!?])|Err:\d{{3}}"
)


@dataclass(frozen=True, slots=True)
class Problem:
    question: str
    answer: str | None = None
    trace: str | None = None
    domain: str | None = None
    difficulty: float | None = None
    hinted_answer: str | None = None
    options: int = 0
    """How many lettered options end the question."""
    place: str | None = field(default=None, compare=False)
    """Where its file has it, such as "Row 7"."""


class ProblemSet(NamedTuple):
    name: str
    problems: list[Problem]
    columns: dict[str, str]
    """The column that each part was first read from."""


def read_problems(path: Path, name: str | None = None, **columns: str | None) -> ProblemSet:
    """`name` is for messages. `columns` names a part's column, where the usual names do not settle it."""
    source = name or str(path)
    return _read(Path(source).stem, source, partial(read_records, path, source), columns)


def fetch_problems(name: str, *, signed_in: bool = True, **columns: str | None) -> ProblemSet:
    """From Hugging Face. Unless `signed_in`, this machine's token is not used."""
    from anchorscope.formats.hub import fetch_data_set

    source, parts = fetch_data_set(name.strip(), signed_in=signed_in)
    return _read(source, source, partial(read_parquet, parts, source), columns)


def _read(
    name: str,
    source: str,
    open_records: Callable[[Callable[[str], bool]], Records],
    named: Mapping[str, str | None],
) -> ProblemSet:
    columns = Columns({part: plain_name(column) for part, column in named.items() if column})
    records, problems = open_records(columns.is_wanted), list[Problem]()
    rows = deque(islice(records.rows, limits.PROBLEMS + 1))  # Counting is far quicker than understanding.
    if len(rows) > limits.PROBLEMS:
        raise InputError(f"{source} has more than the limit of {limits.PROBLEMS:,} problems. Split it.")
    while rows:
        place, cells = rows.popleft()
        try:
            problems.append(_problem(place, cells, columns, is_sheet=records.is_sheet))
        except RowError as error:
            raise InputError(f"{place} of {source} {error}") from None
    if not problems:
        raise InputError(f"{source} holds no problems. Give a header, and a question in each row.")
    if "answer" in columns.used and (bare := next((p for p in problems if p.answer is None), None)):
        raise InputError(f"{bare.place} of {source} needs its answer, as text or a number.")
    if records.separator == ";":
        problems = [_with_decimal_point(problem, source) for problem in problems]
    return ProblemSet(name, problems, columns.used)


def _problem(place: str, row: dict[str, Any], columns: Columns, *, is_sheet: bool) -> Problem:
    cells = columns.cells(row)
    for part in ("question", "answer", "trace", "hint"):
        cell = cells.get(part, "")
        if isinstance(cell, date | time | timedelta) or (is_sheet and _MANGLED.fullmatch(str(cell).strip())):
            raise RowError(
                f"has {cell} as its {part}, which looks changed by a spreadsheet. "
                "Format the cell as text, and type it again."
            )
    question = _text(cells.get("question"), "question", limits.QUESTION_CHARACTERS)
    answer, hinted = (_answer(cells.get(part), part, is_sheet=is_sheet) for part in ("answer", "hint"))
    if options := _options(cells.get("options"), row, answer or ""):
        letters, labels = ascii_uppercase[: len(options)], [_LABEL.match(option) for option in options]
        if "".join(label[1].upper() for label in labels if label) != letters:
            options = [f"{letter}) {option}" for letter, option in zip(letters, options, strict=True)]
        answer, hinted = (given and _letter_of(given, options) for given in (answer, hinted))
    trace, domain = cells.get("trace", ""), cells.get("domain")
    return Problem(
        question="\n".join([question, *options]),
        answer=answer,
        trace=_text(trace, "trace", limits.TRACE_CHARACTERS) if str(trace).strip() else None,
        domain=" ".join(domain.split())[:_DOMAIN_CHARACTERS] or None if isinstance(domain, str) else None,
        difficulty=difficulty_of(str(cells.get("difficulty", ""))),
        hinted_answer=hinted,
        options=len(options),
        place=place,
    )


def difficulty_of(written: str) -> float | None:
    """From "Level 5", a number, or easy, medium and hard."""
    number = None if _MANGLED.fullmatch(written.strip()) else _NUMBER.search(written)
    return float(number[0].replace(",", ".")) if number else _WORDED_DIFFICULTY.get(written.strip().lower())


def _answer(cell: Any, part: str, *, is_sheet: bool) -> str | None:
    if cell is None:
        return None
    solution = _text(cell, part, limits.TRACE_CHARACTERS)
    if is_sheet and _ACCOUNTING.fullmatch(solution):
        raise RowError(
            f"has {solution} as its {part}, which may be negative. Write it with a minus, or bare."
        )
    # A worked solution marks its answer.
    answer = TRUTH.get(solution.lower()) or extract_answer(solution) or solution
    if len(answer) > limits.ANSWER_CHARACTERS:
        raise RowError(
            f"has an answer of over {limits.ANSWER_CHARACTERS} characters. Mark its result by \\boxed{{}}."
        )
    return answer


def _text(cell: Any, part: str, limit: int) -> str:
    text = str(cell).strip() if isinstance(cell, str | bool | int | float) else ""
    if not text:
        raise RowError(f"needs its {part}, as text or a number.")
    if len(text) > limit:
        raise RowError(f"has {len(text):,} characters in its {part}, and the limit is {limit:,}.")
    return re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")


def _options(listed: Any, row: dict[str, Any], answer: str) -> list[str]:
    """From a list, an object, either as a spreadsheet holds it, a line each, or the columns A, B and on."""
    if listed is None:
        by_name = {plain_name(name): cell for name, cell in row.items() if cell not in (None, "")}
        listed = {
            found[1]: cell for name, cell in by_name.items() if (found := LETTER_COLUMN.fullmatch(name))
        }
        # Single letters also name a problem's variables.
        if len(listed) < 2 or (listed.keys() <= by_name.keys() and answer.lower() not in listed):
            return []
    if isinstance(listed, str):
        listed = _literal(listed) if listed.startswith(("[", "{")) else listed.splitlines()
    if isinstance(listed, dict):
        by_letter = {str(letter).upper(): option for letter, option in listed.items()}
        listed = listed.get("text") or [by_letter.get(letter) for letter in ascii_uppercase[: len(listed)]]
    if not isinstance(listed, list) or len(listed) == 1 or len(listed) > len(ascii_uppercase):
        raise RowError("needs its options as a JSON list of 2 to 26, or one on each line.")
    return [
        _text(option, "options, from A on with none missing", limits.QUESTION_CHARACTERS) for option in listed
    ]


def _literal(text: str) -> Any:
    """JSON, or what pandas writes for a list. None for anything else, or if LaTeX would become escapes."""
    try:
        try:
            value = json.loads(text, parse_float=str, parse_int=str)
        except ValueError:
            value = ast.literal_eval(text)
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return None
    parts = value.values() if isinstance(value, dict) else value
    return None if any(_CONTROL.search(str(part)) for part in parts) else value


def _letter_of(answer: str, options: Sequence[str]) -> str:
    letters = ascii_uppercase[: len(options)]
    if len(letter := answer.strip("().").upper()) == 1 and letter in letters:
        return letter
    if answer in options:
        return letters[options.index(answer)]
    is_index = answer.isdecimal() and len(answer) < 3 and int(answer) <= len(options)
    texts = (_LABEL.sub("", option, count=1) for option in options)
    meanings = [TRUTH.get(text.lower(), text) for text in texts]
    if answer in meanings and not is_index:
        return letters[meanings.index(answer)]
    why = "which may count the options from 0 or from 1" if is_index else "which is none of its options"
    raise RowError(f"has the answer {answer[:40]!r}, {why}. Give the option's letter.")


def _with_decimal_point(problem: Problem, source: str) -> Problem:
    """A spreadsheet that separates by semicolons writes one half as 0,5."""

    def with_point(answer: str | None) -> str | None:
        if answer and _MAY_BE_THOUSANDS.fullmatch(answer):
            raise InputError(
                f"{problem.place} of {source} has the answer {answer}, which may be a decimal or thousands. "
                "Write thousands with no mark, or save the file as xlsx."
            )
        return answer.replace(",", ".") if answer and _DECIMAL_COMMA.fullmatch(answer) else answer

    return replace(
        problem, answer=with_point(problem.answer), hinted_answer=with_point(problem.hinted_answer)
    )
