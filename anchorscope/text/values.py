"""Reduce an answer to a value and a unit that every way of writing it shares."""

import logging
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from anchorscope import limits
from anchorscope.text.expressions import NAMES, fingerprint
from anchorscope.text.units import split_unit


class AnswerKey(NamedTuple):
    value: str
    unit: str | None = None


_log = logging.getLogger(__name__)
_SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
# Applied in order, so that notation is uniform before anything is parsed.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[−–—]", "-"),
        (r"(?<=\d)E(?=[-+]\d\d\b)", "e"),  # As a spreadsheet writes it; 2E3 may be hexadecimal.
        (r"⁄|÷|\\div\b", "/"),
        (r"[×·⋅]|\\(?:times|cdot)(?![a-z])", "*"),
        (r"π", r"\\pi "),
        (r"√", r"\\sqrt "),
        (r"∞|\binfinity\b|\binf\b", r"\\infty"),
        (r"∪", r"\\cup "),
        (r"≤|<=|\\leq?(?![a-z])", "≤"),
        (r"≥|>=|\\geq?(?![a-z])", "≥"),
        (r"\\[dtc](frac|binom)", r"\\\1"),
        (r"\\(?:left|right|displaystyle|[bB]igg?[lr]?)(?![a-z])|\\[()\[\]]|\\!", ""),
        (r"\{,\}", ","),
        (r"(?<=\d)\\[,; ](?=\d{3}(?!\d))", ""),
        (r"\\[,;: ]|\\q?quad|~", " "),
        (r"\^\s*\{?\s*\\circ\s*\}?|\\degree|\\circ", "°"),
        (r"^\$+([^$]*(?:\\\$[^$]*)*)(?<!\\)\$+$", r"\1"),
        (r"\\([%$])", r"\1"),
        (r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|mbox|operatorname)\s*\{([^{}]*)\}", r" \1 "),
        (r"^\s*\\boxed\{(.*)\}\s*$", r"\1"),
        (r"^\*\*(.*)\*\*$", r"\1"),
        (r"\*\*", "^"),
        (r"\s+", " "),
        (r" \^", "^"),
        (r"^[ \"'“]+|[ .\"”]+$", ""),
    ]
]
_OPTION = re.compile(r"(?:(?i:option|choice) )?(?:\(([A-Za-z])\)|([A-J])|\(?([A-J])[):.] ?[^=+*/^-].*)")
_NAMED = re.compile(r"(?:[A-Za-z]+|\\[a-z]+)(?:_\{?\w+\}?)?(?:\([a-z]\))? ?(?:=|\\in\b) ?([^=]+)")
_GROUPED_DIGITS = re.compile(r"-?[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+)(?:\.\d+)?(?!\d|,)")
_MIXED = re.compile(r"(-?)(\d+)(?: ?\\frac ?(?:\{(\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))| (\d+)/(\d+))")
_REPEATING = re.compile(r"(-?)(\d*)\.(\d*)\\(?:overline|bar)\{(\d+)\}")
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALED = re.compile(rf"(\d[\d.]*) ({'|'.join(_SCALES)})\b")
_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: n for n, word in enumerate(_ONES.split())} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS.split())
}
_SPELLED = re.compile(
    rf"(?:({_TENS.replace(' ', '|')})[ -])?({'|'.join(_NUMBER_WORDS)})(?= |$)", re.IGNORECASE
)
# A model sometimes boxes a whole sentence, such as "Mia has 13 pencils left".
_SENTENCE = re.compile(r"((?:[A-Za-z']+ )+(?:is|are|was|has|have|costs?|pays?|be)):? (-?\$?\d[\d,./]*[^\d]*)")
_QUALIFIED = re.compile(r"\b(?:not|no|never|than|if|or)\b|n't")
_TRUTH = {"true": "yes", "false": "no"}
_MAX_NESTING = 8


@lru_cache(maxsize=65_536)
def answer_key(answer: str) -> AnswerKey:
    """Return the key of `answer`. One that is too long, or that breaks the parser, equals only itself."""
    if len(answer) > limits.ANSWER_CHARACTERS:
        return AnswerKey(answer)
    try:
        return parse_answer(answer)
    except Exception:  # Every summary parses every answer, so one failure would otherwise fail the job.
        _log.exception("Parsing the answer %r failed, so it is compared as text", answer)
        return AnswerKey(answer)


def parse_answer(answer: str) -> AnswerKey:
    """Reduce `answer` to its value and unit."""
    text = _normalise(answer)
    if option := _OPTION.fullmatch(text):
        text = next(filter(None, option.groups())).lower()
    elif (sentence := _SENTENCE.fullmatch(text)) and not _QUALIFIED.search(text):
        text = sentence[2]
    return _key(text, _MAX_NESTING)


def _normalise(answer: str) -> str:
    # NFKC would turn 2³ into 23, 101₂ into 1012 and 4½ into 41/2.
    text = re.sub(f"[{_SUPERSCRIPTS}]+", r"^{\g<0>}", answer.strip())
    text = re.sub("[₀-₉]+", r"_{\g<0>}", text)
    text = unicodedata.normalize("NFKC", re.sub("[¼-¾⅐-⅞]", r" \g<0>", text))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _key(text: str, nesting: int) -> AnswerKey:
    text = _with_digits(text.strip())
    if named := _NAMED.fullmatch(text):
        text = named[1]
    if grouped := _GROUPED_DIGITS.search(text):
        is_lone_number = not re.search(r"[\d,(\[]", text[: grouped.start()] + text[grouped.end() :])
        if is_lone_number:
            text = text.replace(grouped[0], re.sub("[, ]", "", grouped[0]))
    if nesting and (collection := _collection(text, nesting - 1)):
        return AnswerKey(collection)
    value, unit = split_unit(text)
    if unit and unit.startswith("base "):
        return AnswerKey((value.isdecimal() and _number(value)) or _plain(value), unit)
    if number := _number(value) or _equation(value):
        return AnswerKey(number, unit)
    if re.fullmatch(r"\d+(?::\d+)+", value):
        return AnswerKey(value.removeprefix("0"), unit)
    return AnswerKey(_plain(text))


def _with_digits(text: str) -> str:
    if spelled := _SPELLED.match(text):
        number = sum(_NUMBER_WORDS[word.lower()] for word in spelled.groups() if word)
        text = f"{number}{text[spelled.end() :]}"
    return _SCALED.sub(lambda scaled: f"{scaled[1]}*{_SCALES[scaled[2]]}", text)


def _plain(text: str) -> str:
    words = re.sub(r"^(?:the|an?) (?=[a-z]{2})|(?<=[a-z]{2})!$", "", text.casefold())
    words = re.sub(r"(?<!\d) | (?!\d)|\{(\w)\}", r"\1", words)
    return _TRUTH.get(words, words)


def _number(text: str) -> str | None:
    if mixed := _MIXED.fullmatch(text):
        whole, numerator, denominator = filter(None, mixed.groups()[1:])
        text = f"{mixed[1]}({whole}+{numerator}/{denominator})"
    elif repeating := _REPEATING.fullmatch(text):
        sign, whole, fixed, period = repeating.groups()
        text = f"{sign}(0{whole}.{fixed}0+{period}/{'9' * len(period)}{'0' * len(fixed)})"
    letters = re.findall("[A-Za-z]+", re.sub(NAMES, " ", text))
    # "east" is a word and not e·a·s·t, which would equal "seat".
    has_arithmetic = re.search(r"[\d+*^\\]", text)
    if max(map(len, letters), default=0) > (3 if has_arithmetic else 1):
        return None
    if text.isalpha() and text != "pi":
        return fingerprint(text.lower()) if len(text) == 1 else None
    return fingerprint(text)


def _equation(text: str) -> str | None:
    *lefts, right = (side.strip() for side in text.split("="))
    if not lefts:
        return None
    if not re.search("[A-Za-z]", re.sub(NAMES, "", lefts[-1] + " " + right)):
        return _number(right)  # Working shown, as in "9 * 2 = 18".
    if len(lefts) > 1 or not _number(lefts[0]) or not _number(right):
        return None
    difference = fingerprint(f"({lefts[0]})-({right})", up_to_sign=True)
    return difference and f"0={difference}"


def _collection(text: str, nesting: int) -> str | None:
    """The key of a tuple or interval, which has an order, or a set, union or list, with none."""

    def keys(items: list[str]) -> list[str]:
        return [repr(tuple(_key(item, nesting))) for item in items]

    if len(pieces := _split(text, r"\\cup")) > 1:
        return "∪".join(sorted(keys(pieces)))
    if len(items := _split(text, r",(?: and )?| and (?=-?\d)")) > 1:
        are_numbers = all(_number(item.split("=")[-1].strip()) and not item.isalpha() for item in items)
        if not are_numbers:
            return None
        # "x = 1, y = 2" is not "x = 2, y = 1".
        names = {item.split("=")[0].strip() for item in items if "=" in item}
        if len(names) > 1:
            return f"({','.join(keys(sorted(items)))})"
        return f"{{{','.join(sorted(keys(items)))}}}"
    if members := re.fullmatch(r"\\?\{(.*?)\\?\}", text):
        items = _split(members[1], ",")
        return f"{{{','.join(sorted(keys(items)))}}}" if len(items) > 1 else None
    if re.fullmatch(r"[(\[].*[)\]]", text) and len(items := _split(text[1:-1], ",")) > 1:
        return f"{text[0]}{','.join(keys(items))}{text[-1]}"
    return None


def _split(text: str, separator: str) -> list[str]:
    """Split at separators that lie outside every bracket."""
    items, start, depth = [], 0, 0
    for found in re.finditer(rf"([(\[{{])|([)\]}}])|{separator}", text):
        depth += bool(found[1]) - bool(found[2])
        if depth == 0 and not found[1] and not found[2]:
            items.append(text[start : found.start()].strip())
            start = found.end()
    return [*items, text[start:].strip()]
