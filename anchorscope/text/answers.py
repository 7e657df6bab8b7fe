"""Find the answer that a text marks. An unmarked number is never taken."""

import logging
import re
from collections.abc import Iterator

from anchorscope import limits
from anchorscope.text.thinking import divide

_log = logging.getLogger(__name__)
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?:\s*(?P<brace>\{)|\s+(?P<bare>-?[\w.]*\w))")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FIELD = re.compile(
    r"""
      "(?:final[ _])?answer"\s*:\s*
        (?: "(?P<string>(?:[^"\\]|\\.){0,500})" | (?P<literal>-?\d[\d.e+-]*|true|false) )
    | <answer>(?P<element>[^<]{0,500})</answer>
    | \#\#\#\#[ \t]*(?P<gsm8k>[-−]?\$?\d[\d,./]*+)[ \t]*\r?$
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_PHRASE = re.compile(
    r"""
    (?: (?: ^[ \t>\#*_-]{0,12} | (?: (?<=[.!?]\s) | (?<=[>\]]) )[*_]{0,3}
          | \b(?:final|correct|the|my)[ ] )
          answer [*_ ]{0,4} (?: [:：] | (?<![ ])[ ]?= )
      | ^[ \t\#*_]{0,12} final[ ]answer [*_ ]{0,4} \r?$
      | \b(?: (?:the|my|our)[ ](?:final[ ]|correct[ ])? | final[ ] | correct[ ] )answer[ ]is\b:?
      | \bthe[ ](?:correct|right|best)[ ](?:option|choice)[ ]is\b:?
      | 答案(?:是|为|[:：]) [:：]?
    ) [*_\s]{0,20}
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_SUPPOSITION = re.compile(r"\b(?:if|whether|unless|suppose|assume|assuming)(?: that)? \Z", re.IGNORECASE)
_DISPLAYED = re.compile(r"\\\[(.+?)\\\]|\$\$(.+?)\$\$", re.DOTALL)
_CLAUSE_END = re.compile(
    r"[\r\n。]|<\||\.[*_]*(?=\s|\Z)|(?<=[a-z]{2})!|,? (?:because|since|which|as|but|so)\b"
    r"|[,;] (?:I|[a-z]{2,}) | \([a-z]{2,} "
)
_OPTION = re.compile(r"(?:(?i:option|choice) )?(?:\(([A-Ja-j])\)(?=\s|\Z|[.:,])|([A-J])(?:[):]|\Z))")
_YES_OR_NO = re.compile(r"(yes|no|true|false)\s?[,;:—-]", re.IGNORECASE)
# After a letter or a word, it is part of the answer.
_HEDGE = re.compile(
    r"(?<![a-z])(?<![a-z] )(?:(?:indeed|simply|just|therefore|thus|definitely|approximately|about),? )+",
    re.IGNORECASE,
)
_PROSE = re.compile(
    r"(?:not|that|the|an?|to|in|it|he|she|they|we|i|there|this|going|still|also|either|given|as|"
    r"what|let|first|likely|probably)\s[a-z\d]|"
    r"[a-z]{3,}ed (?:to|in|by|as|with|from)\b|verified|confirmed|valid\b|"
    r"(?:(?:in)?correct|wrong|right|(?:un)?clear|unknown|obvious|consistent|reasonable|different|"
    r"simple|easy|below|above|follows|as)\b",
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"\b(?:is|are|was|were|ha[sd]|have|will|costs?|equals?|needs?|gets?)\b"
    r"|^[A-Za-z']{2,} [A-Za-z' ]+ \\?\$?\d"
)
_WORD = re.compile(r"(?<![\\\w{])[^\W\d]{2,}")
_MAX_WORDS = 4
_VALUE = re.compile(r"[\d\\$]|^(?:[A-Za-z]|(?i:yes|no|true|false))$")
_LIST_MARKER = re.compile(r"(?:[-•]|\d{1,2}[.)]) +(?=\S)")
_NUMBER_THEN_WORDS = re.compile(r"(-?\\?\$?\d[\d,./]*%?) [A-Za-z' ]+")
_WRAPPED = re.compile(
    r"\$\$?([^$]+)\$\$?|\\\(((?:(?!\\\().)+)\\\)|\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}"
    r"|\*+([^*]+)\**|([^*]+)\*+|`([^`]+)`|\"([^\"]+)\"|\\boxed\{(.*)\}",
    re.DOTALL,
)
_THOUSANDS = re.compile(r"[-−]?\\?\$?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?:\\?%|\s+[^\d,]*)?")


def extract_answer(text: str) -> str | None:
    """The last answer marked after the thinking ends, or None."""
    return marked_answer(divide(text).answer_text)


def marked_answer(text: str) -> str | None:
    """Return the last answer that `text` marks. None if there is none, or if `text` breaks the parser."""
    try:
        return find_last_marked_answer(text)
    except Exception:  # This runs inside an engine step, where an exception would fail the whole batch.
        _log.exception("Extracting an answer failed, for the text that ends with %r", text[-200:])
        return None


def find_last_marked_answer(text: str) -> str | None:
    """Return the content of the last box, answer field or answer phrase in `text`, or None."""
    phrases = list(_phrases(text))
    # "The answer is verified" is a remark on an earlier mark, so bare words count only by themselves.
    firm = [*_boxes(text), *_fields(text), *(phrase for phrase in phrases if _VALUE.search(phrase[1]))]
    marks = [*sorted(firm, reverse=True), *reversed(phrases)]
    return next(filter(None, (_tidy(content) for _, content in marks)), None)


def stated_answer(text: str) -> str | None:
    """From a text that is meant to be the answer alone. None where it is a sentence that marks none."""
    return marked_answer(text) or marked_answer(f"The answer is {text}")


def box_content(text: str, start: int = 0) -> str | None:
    """What lies between `start` and the brace that closes a box opened just before it."""
    depth = 1
    for brace in _BRACE.finditer(text, start, start + limits.ANSWER_CHARACTERS + 1):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[start : brace.start()]
    return None


def _boxes(text: str) -> Iterator[tuple[int, str]]:
    for box in _BOX.finditer(text):
        if content := box["bare"] or box_content(text, box.end()):
            yield box.start(), content


def _fields(text: str) -> Iterator[tuple[int, str]]:
    for field in _FIELD.finditer(text):
        content = next(group for group in field.groups() if group is not None)
        yield field.start(), re.sub(r'\\(["\\])', r"\1", content) if field["string"] else content


def _phrases(text: str) -> Iterator[tuple[int, str]]:
    for phrase in _PHRASE.finditer(text):
        if _SUPPOSITION.search(text[max(0, phrase.start() - 20) : phrase.start()]):
            continue
        listed = "\n" in phrase[0] and _LIST_MARKER.match(text, phrase.end())
        start = listed.end() if listed else phrase.end()
        if content := _stated_value(text[start : start + limits.ANSWER_CHARACTERS]):
            yield phrase.start(), content


def _stated_value(rest: str) -> str | None:
    """The value that follows "the answer is", or None where prose follows instead."""
    displayed = _DISPLAYED.match(rest)
    clause = displayed[0] if displayed else _CLAUSE_END.split(rest, maxsplit=1)[0]
    clause = _HEDGE.sub("", clause.replace("**", "").strip(), count=1)
    if _BOX.search(clause) or clause.endswith((":", "?")):
        return None
    if displayed:
        return displayed[1] or displayed[2]
    if short := _OPTION.match(clause) or _YES_OR_NO.match(clause):
        return next(filter(None, short.groups()))
    if _PROSE.match(clause) or _STATEMENT.search(clause):
        return None
    if len(_WORD.findall(clause)) <= _MAX_WORDS:
        return clause
    described = _NUMBER_THEN_WORDS.fullmatch(clause)
    return described[1] if described else None


def _tidy(content: str) -> str | None:
    answer = " ".join(content.replace("\0", "").split()).removesuffix(".")
    while wrapped := _WRAPPED.fullmatch(answer):
        answer = "".join(filter(None, wrapped.groups())).strip().removesuffix(".")
    if option := re.fullmatch(r"\(([A-J])\)", answer):
        return option[1]
    if _THOUSANDS.fullmatch(answer):
        return answer.replace(",", "")
    has_content = any(character.isalnum() or character in "∞∅<>=" for character in answer)
    return answer if has_content and len(answer) <= limits.ANSWER_CHARACTERS else None
