"""Split reasoning into sentences without losing a character."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

MIN_CHARACTERS = 10
Steps = Literal["sentences", "paragraphs"]

# No span may hold its own opener, so that unclosed openers cost linear time.
_UNSPLITTABLE = re.compile(
    r"""
      (?P<fence>```|~~~) .*? (?: (?P=fence) | \Z )
    | ` [^`\n]+ `
    | \\[\\$]
    | \$\$ (?: (?!\$\$|\n\s*\n\s*[A-Z][a-z]+\ [a-z]) . ){1,4000}? \$\$
    | \\\[ (?: (?!(?<!\\)\\\[) . ){0,4000}? \\\]
    | \\\( (?: (?!\\\(|\n\n) . ){0,2000}? \\\)
    | \\begin\{(?P<env>[A-Za-z*]{1,20})\} (?: (?!\\begin\{(?P=env)\}) . ){0,4000}? \\end\{(?P=env)\}
    # A dollar that opens a price has no partner that hugs its content and precedes no digit.
    | \$ (?! \s | \d[^$\n]*?[.!?]\ [A-Z][a-z] ) (?: \\\$ | [^$\n] ){1,500}? (?<![\s\\]) \$ (?!\d)
    | (?<!\d\ ) \$\  [^$\n]{1,500}? \ \$ (?!\ ?\d)
    """,
    re.VERBOSE | re.DOTALL,
)
_BREAK = re.compile(
    r"""
      (?<![.!?…]) (?P<mark>[.!?…]++) (?P<closers>["'”’)\]*_]*+) (?P<gap>\s++)
    | [。！？]++ [”’」』）]*+ (?P<wide_gap>\s*+)
    | (?: (?<=\.\$) | (?<=\.\$\$) | (?<=\.\\[)\]]) ) (?P<after_maths>\ ++) (?=[A-Z])
    | (?P<lines>[\r\n]\s*+)
    """,
    re.VERBOSE,
)
_DISPLAY_MATHS = re.compile(r"\\\[|\$\$|\\begin\{")
_LIST_MARKER = re.compile(
    r"(?:^|[\r\n]|[.!?]\s)[\s>#*_-]*(?:(?i:step|case|part)\s)?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]+)\Z"
)
_LAST_WORDS = re.compile(r"(?:([\w.]+) )?([\w.]*)\Z")
_NEXT_WORD = re.compile(r"""["'“‘(*_]*(\w*)(\.?)""")
_CONTEXT_CHARACTERS = 32


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEVER_ENDS = _words("Mr Mrs Ms Dr Prof Mt Rev Capt Lt Sgt Gen Sen Gov e.g E.g i.e I.e cf Cf vs viz")
_ENDS_BEFORE_A_CAPITAL = _words(
    "etc approx resp al no nos fig figs eq eqs eqn sec ch vol pp p thm def prop ex inc ltd co corp "
    "dept ave rd blvd ft in yd mi lb lbs oz gal qt tsp tbsp hr hrs min mins sq cu avg est "
    "jan feb mar apr jun jul aug sep sept oct nov dec jr sr"
)
_SENTENCE_OPENERS = _words(
    "A After Also Alternatively And As At Because But By Each Finally First For From He Hence Here "
    "Hmm How However I If In It Let Maybe Next No Now Okay On She Since So That The Then There "
    "Therefore These They This Thus To Wait We What When Which With Yes You"
)
_LABELS = _words("Option Choice Answer Point Case Part Set Plan Team Box Group Vitamin")


def split_sentences(text: str) -> list[str]:
    """Split `text` into sentences. Joining them gives `text` back."""
    return [text[start:end] for start, end in pairwise(sentence_bounds(text))]


def sentence_bounds(text: str) -> list[int]:
    """Where each sentence starts, and then where the last one ends."""
    bounds = [0]
    for end in _breaks(text):
        pending = text[bounds[-1] : end]
        if len(pending.strip()) >= MIN_CHARACTERS:
            bounds.append(end)
        elif len(bounds) > 1 and _closes_open_paragraph(pending, text[bounds[-2] : bounds[-1]]):
            bounds[-1] = end
    # A closing fragment has no next sentence, so it joins the one before.
    if len(bounds) > 1 and len(text[bounds[-1] :].strip()) < MIN_CHARACTERS:
        bounds.pop()
    return [*bounds, len(text)] if text else bounds


def step_bounds(text: str, steps: Steps) -> list[int]:
    bounds = sentence_bounds(text)
    if steps == "sentences":
        return bounds
    return [bounds[cut] for cut in paragraph_cuts([text[start:end] for start, end in pairwise(bounds)])]


def paragraph_cuts(sentences: Sequence[str]) -> list[int]:
    """The first cut, the last, and those after a blank line."""
    ends = (cut for cut, text in enumerate(sentences, 1) if _ends_with_blank_line(text))
    return sorted({0, *ends, len(sentences)})


def _ends_with_blank_line(text: str) -> bool:
    return text[len(text.rstrip()) :].count("\n") > 1


def _closes_open_paragraph(fragment: str, previous_sentence: str) -> bool:
    """Whether `fragment` ends the paragraph of `previous_sentence`, and so must not join the next one."""
    is_lead_in = fragment.rstrip().endswith(":")
    return _ends_with_blank_line(fragment) and not is_lead_in and not _ends_with_blank_line(previous_sentence)


def _breaks(text: str) -> Iterator[int]:
    edges = [edge for span in _UNSPLITTABLE.finditer(text) for edge in span.span()]
    for found in _BREAK.finditer(text):
        if bisect_right(edges, found.start()) % 2:
            continue
        gap = found["gap"] or found["wide_gap"] or found["after_maths"] or found["lines"] or ""
        through_line_breaks = max(gap.rfind("\n"), gap.rfind("\r")) + 1
        if found["lines"]:
            is_break = not _DISPLAY_MATHS.match(text, found.end())  # It completes its lead-in.
        else:
            is_break = through_line_breaks > 0 or not found["mark"] or _ends_sentence(text, found)
        if is_break:
            yield found.end() - len(gap) + through_line_breaks


def _ends_sentence(text: str, found: re.Match[str]) -> bool:
    """Whether punctuation in the middle of a line closes a sentence."""
    before = text[max(0, found.start() - _CONTEXT_CHARACTERS) : found.start()]
    last_words, next_word = _LAST_WORDS.search(before), _NEXT_WORD.match(text, found.end())
    assert last_words is not None
    assert next_word is not None
    previous, word = last_words[1] or "", last_words[2]
    capital_follows = next_word[1][:1].isupper()
    opener_follows = next_word[1] in _SENTENCE_OPENERS and not next_word[2]
    mark = found["mark"]

    if mark == "." and _LIST_MARKER.search(before):
        return False
    if found["closers"] or mark.endswith(("..", "…")):
        return capital_follows
    if mark.startswith("!"):
        could_be_factorial = len(word) <= 1 or word[-1].isdigit()
        return capital_follows or not could_be_factorial
    if mark != ".":
        return True
    if word in _NEVER_ENDS:
        return False
    is_dotted = re.fullmatch(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]", word) is not None
    if word == "St" or (is_dotted and word[0].isupper()) or before.endswith(": 1"):
        return opener_follows
    if is_dotted or word.lower() in _ENDS_BEFORE_A_CAPITAL:
        return capital_follows
    if len(word) == 1 and word.isupper() and capital_follows and not opener_follows:
        follows_a_name = previous[:1].isupper() and previous not in _LABELS
        initial_follows = len(next_word[1]) == 1 and bool(next_word[2])
        return not (follows_a_name or initial_follows or previous == "by")
    return True
