"""Groupings by meaning, remembered: an export needs one for every sentence."""

import json
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

from sqlalchemy.exc import IntegrityError

from anchorscope.errors import DiskFullError
from anchorscope.formats.document import Document
from anchorscope.methods.alternatives import Grouping, group_by_meaning
from app.store.database import Database, insert_if_new
from app.store.tables import GroupingRow


def remembered(database: Database, document: Document) -> Grouping:
    def group(texts: Sequence[str]) -> Sequence[int]:
        key = {"trace_id": document.id, "digest": sha256(json.dumps(texts).encode()).hexdigest()[:32]}
        with database.read() as session:
            if row := session.get(GroupingRow, key):
                return row.centres
        centres = group_by_meaning(texts)
        # A full disk, or a trace that was just deleted, must not fail a read.
        with suppress(DiskFullError, IntegrityError), database.write() as session:
            insert_if_new(session, GroupingRow, key | {"centres": centres})
        return centres

    return group if document.revision else group_by_meaning  # A draft's replacements keep changing.
