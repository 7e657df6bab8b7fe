"""`anchorscope list`"""

import json

from anchorscope.formats.table import one_line
from app.shipped.stocking import open_library
from app.store import library, studies
from app.store.access import OPERATOR

_FIELDS = {
    "id",
    "title",
    "model",
    "source",
    "outcome",
    "revision",
    "sentences",
    "anchors",
    "finding",
    "visibility",
}


def print_traces(*, as_json: bool) -> None:
    with open_library().read() as session:
        entries = library.entries(session, OPERATOR)
    if as_json:
        print(json.dumps([entry.model_dump(include=_FIELDS) for entry in entries], indent=2))
        return
    for entry in entries:
        print(entry.id, *map(one_line, (entry.model, entry.outcome, entry.title)), sep="  ")
    if not entries:
        print("The library is empty. Try `anchorscope examples` or `anchorscope analyze`.")


def print_studies(*, as_json: bool) -> None:
    with open_library().read() as session:
        entries = studies.entries(session, OPERATOR)
    if as_json:
        print(json.dumps([entry.model_dump() for entry in entries], indent=2))
        return
    for entry in entries:
        print(
            entry.id,
            entry.state,
            f"{entry.done:,} done, {entry.left:,} left",
            one_line(entry.title),
            sep="  ",
        )
    if not entries:
        print("There is no study yet. Try `anchorscope study library`.")
