"""Traces and their numbered revisions."""

import gzip
import json
from collections.abc import Collection
from hashlib import sha256

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from anchorscope.facts import Trace
from anchorscope.formats.document import Document
from app.shipped import TRACE_IDS
from app.store import access, attachments, heads, rollouts, search
from app.store.access import Viewer
from app.store.database import NotFoundError
from app.store.previews import preview_of
from app.store.tables import BodyRow, DeletionRow, JobRow, RevisionRow, TraceRow


def pack(value: BaseModel) -> bytes:
    # gzip, so that a stored document can be sent to a browser as it is.
    return gzip.compress(value.model_dump_json(exclude={"attachments"}).encode(), compresslevel=6, mtime=0)


def fingerprint(document: Document) -> str:
    """Of the facts alone: another release may derive other estimates from the same ones."""
    content = document.model_dump_json(
        include={
            **dict.fromkeys(("question", "prompt", "reference", "answer", "behaviour"), True),
            **({"hint": True} if document.hint else {}),
            **({"edits": {"__all__": {"id": True, "edited": {"answers"}}}} if document.edits else {}),
            # An imported trace's model is only read off its path, which depends on how it was zipped.
            **({} if document.source else {"model": True}),
            "sentences": {"__all__": {"text": True, "tags": True, "resilience": {"counts"}}},
            "cuts": {"__all__": {"answers": True, "observed": True, "forced": {"answers"}}},
            "links": {"__all__": {"matrix"}},
        }
    )
    return sha256(
        json.dumps([json.loads(content), sorted(document.provenance)], sort_keys=True).encode()
    ).hexdigest()


def find(session: Session, viewer: Viewer, fingerprint: str) -> str | None:
    """Among the viewer's own: someone else's copy can be private, and can be deleted."""
    own = viewer.made(TraceRow)
    query = select(RevisionRow.trace_id).filter_by(fingerprint=fingerprint)
    return session.scalar(query.join(TraceRow).where(own).limit(1))


def may_keep_id(session: Session, viewer: Viewer, document: Document) -> bool:
    if exists(session, document.id) or session.scalar(
        select(JobRow.id).filter_by(trace_id=document.id).limit(1)
    ):
        return False
    deletion = session.get(DeletionRow, document.id)
    if deletion is None:
        return document.id not in TRACE_IDS
    return viewer.may_change(deletion.owner) and (deletion.revision, deletion.fingerprint) == (
        document.revision,
        fingerprint(document),
    )


def record_deletion(session: Session, row: TraceRow) -> None:
    last = session.scalar(select(RevisionRow.fingerprint).filter_by(trace_id=row.id, number=row.revision))
    session.merge(DeletionRow(id=row.id, owner=row.owner, revision=row.revision, fingerprint=last))


def add(session: Session, document: Document, trace: Trace | None = None, owner: str | None = None) -> None:
    """Its text alone. A draft or a revision must follow."""
    texts = [sentence.readable for sentence in document.sentences]
    session.add(
        TraceRow(
            id=document.id,
            owner=owner,
            problem=document.problem,
            title=document.title,
            model=document.model,
            outcome=document.outcome,
            source=document.source,
            sentences=len(texts),
        )
    )
    session.flush()
    session.add(
        BodyRow(
            trace_id=document.id,
            preview={},
            sentences=gzip.compress(json.dumps(texts).encode(), compresslevel=6),
            dictionary=rollouts.dictionary_of(document),
            facts=trace and pack(trace),
        )
    )
    search.index(session, document.id, searched_texts(document))


def searched_texts(document: Document) -> list[str]:
    folder = (document.source or "").rpartition("/")[2]
    return [document.title, folder, document.question, *(sentence.text for sentence in document.sentences)]


def exists(session: Session, trace_id: str) -> bool:
    return session.get(TraceRow, trace_id) is not None


def facts(session: Session, trace_id: str) -> Trace | None:
    return unpack_facts(_body(session, trace_id).facts)


def unpack_facts(packed: bytes | None) -> Trace | None:
    return Trace.model_validate_json(gzip.decompress(packed)) if packed else None


def sentences(session: Session, trace_id: str) -> list[str]:
    return sentences_of(session, [_body(session, trace_id).trace_id])[trace_id]


def sentences_of(session: Session, trace_ids: Collection[str]) -> dict[str, list[str]]:
    query = select(BodyRow.trace_id, BodyRow.sentences).where(BodyRow.trace_id.in_(trace_ids))
    return {trace_id: json.loads(gzip.decompress(packed)) for trace_id, packed in session.execute(query)}


def save_draft(session: Session, document: Document) -> None:
    _describe(session, document).draft = pack(document.model_copy(update={"revision": None}))


def save_revision(session: Session, document: Document, number: int | None = None) -> None:
    _describe(session, document).draft = None
    row = session.get_one(TraceRow, document.id)
    unchanged = document.model_copy(update={"revision": row.revision})
    if row.revision and pack(unchanged) == packed_document(session, row.id, row.revision):
        return
    row.revision = number or (row.revision or 0) + 1
    packed = pack(document.model_copy(update={"revision": row.revision}))
    session.add(
        RevisionRow(trace_id=row.id, number=row.revision, fingerprint=fingerprint(document), document=packed)
    )


def _describe(session: Session, document: Document) -> BodyRow:
    body, preview = _body(session, document.id), preview_of(document)
    body.preview = preview.model_dump()
    row = session.get_one(TraceRow, document.id)
    row.outcome, row.strength = document.outcome, abs(preview.anchor.advantage) if preview.anchor else None
    attachments.add(session, document)
    heads.record(session, document)
    return body


def packed_document(session: Session, trace_id: str, revision: int | None = None) -> bytes:
    """The gzipped JSON of one revision, or by default of the newest results."""
    body = _body(session, trace_id)
    if revision is None and body.draft is not None:
        return body.draft
    stored = session.get(RevisionRow, (trace_id, revision or session.get_one(TraceRow, trace_id).revision))
    if stored is None:
        raise NotFoundError(f"This trace has no revision {revision}.")
    return stored.document


def document(session: Session, trace_id: str, revision: int | None = None) -> Document:
    return Document.model_validate_json(gzip.decompress(packed_document(session, trace_id, revision)))


def _body(session: Session, trace_id: str) -> BodyRow:
    row = session.get(BodyRow, trace_id)
    if row is None:
        raise access.missing(TraceRow)
    return row
