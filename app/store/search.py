"""Words, as they are indexed and looked up."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, insert, select
from sqlalchemy.orm import Session

from app.store.tables import TraceRow, WordRow

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese: each character is a word.
_WORD = re.compile(rf"[{_UNSPACED}]|\d+\.\d+|[^\W_{_UNSPACED}]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD_CHARACTERS = 40
_SHORTEST_PREFIX = 3
_MAX_TERMS = 8


def words_in(text: str) -> list[str]:
    spaced = re.sub("[²³¹⁰-₉]+", r" \g<0>", text)  # 66666₁₆ is two words.
    folded = _ACCENTS.sub("", unicodedata.normalize("NFKD", _THOUSANDS.sub("", spaced))).casefold()
    return list(dict.fromkeys(word[:_WORD_CHARACTERS] for word in _WORD.findall(folded)))


def terms_of(query: str) -> list[str]:
    """The longest few, which narrow a search most."""
    return sorted(words_in(query), key=len, reverse=True)[:_MAX_TERMS]


def index(session: Session, trace_id: str, texts: Iterable[str]) -> None:
    if rows := [{"word": word, "trace_id": trace_id} for word in sorted(words_in("\n".join(texts)))]:
        session.connection().execute(insert(WordRow), rows)


def holds(term: str) -> ColumnElement[bool]:
    """Whether a trace has a word that starts with `term`. A number or a very short term must be all of it."""
    last = term + "\U0010ffff" if len(term) >= _SHORTEST_PREFIX and not term[0].isdigit() else term
    return TraceRow.id.in_(select(WordRow.trace_id).where(WordRow.word >= term, WordRow.word <= last))


def best_match(sentences: Sequence[str], query: str) -> int | None:
    """The first sentence that holds the query as typed, or else the most of its terms."""
    phrase, terms = query.strip().casefold(), terms_of(query)
    best, most = None, 0
    for place, text in enumerate(map(str.casefold, sentences)):
        if phrase in text:
            return place
        if (held := sum(map(text.__contains__, terms))) > most:
            best, most = place, held
    return best
