"""Read the library."""

import gzip
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from anchorscope.facts import Rollout
from anchorscope.formats.document import Document
from anchorscope.methods.alternatives import Alternatives, alternatives
from anchorscope.methods.behaviour import judged_series, needs_text
from anchorscope.methods.pairing import Pair, pair_sentences
from app.revising import check_sentence
from app.store import access, attachments, groupings, rollouts, traces
from app.store import library as catalogue
from app.store.database import NotFoundError
from app.store.library import LibraryPage, LibraryQuery, TraceEntry
from app.store.tables import TraceRow
from app.web.dependencies import Index, Library, Offset, OpenTrace, PageSize, Revision, Who

router = APIRouter(tags=["traces"])
Encodings = Annotated[str, Header(include_in_schema=False)]
_BYTES = "application/octet-stream"


def _packed(content: bytes, media_type: str, accept_encoding: str) -> Response:
    if "gzip" not in accept_encoding:
        return Response(gzip.decompress(content), media_type=media_type)
    return Response(
        content, media_type=media_type, headers={"content-encoding": "gzip", "vary": "accept-encoding"}
    )


@router.get("/library")
def browse(query: Annotated[LibraryQuery, Query()], library: Library, viewer: Who) -> LibraryPage:
    """The traces that match, by problem."""
    with library.read() as session:
        return catalogue.browse(session, viewer, query)


@router.get("/traces")
def list_traces(library: Library, viewer: Who, limit: PageSize = 50, offset: Offset = 0) -> list[TraceEntry]:
    """Newest first."""
    with library.read() as session:
        return catalogue.entries(session, viewer, limit, offset)


@router.get("/traces/{trace_id}", response_model=Document)
def get_trace(
    trace_id: OpenTrace, library: Library, revision: Revision = None, accept_encoding: Encodings = ""
) -> Response:
    """The newest results, or one revision, which never changes."""
    with library.read() as session:
        return _packed(
            traces.packed_document(session, trace_id, revision), "application/json", accept_encoding
        )


@router.get(
    "/traces/{trace_id}/arrays/{name}", response_class=Response, responses={200: {"content": {_BYTES: {}}}}
)
def get_array(trace_id: OpenTrace, name: str, library: Library, accept_encoding: Encodings = "") -> Response:
    """An array that the document names, as little-endian float32. NaN is not measured.

    A link matrix has a row for each target `j`: the question, then the sources `0..j-1`.
    """
    with library.read() as session:
        return _packed(attachments.packed_array(session, trace_id, name), _BYTES, accept_encoding)


@router.get("/traces/{trace_id}/cuts/{cut}/rollouts")
def get_rollouts(
    trace_id: OpenTrace,
    cut: Index,
    library: Library,
    offset: Offset = 0,
    limit: PageSize = 1_000,
    series: Annotated[
        str, Query(max_length=100, description="Or `forced`, `resilience` or `edit:ID`.")
    ] = "resampling",
) -> list[Rollout]:
    """The rollouts from a cut, with their text, from index `offset` on."""
    with library.read() as session:
        if cut > (last := len(traces.sentences(session, trace_id))):
            raise NotFoundError(f"This trace's last cut is {last}.")
        return rollouts.at_cut(session, trace_id, series, cut, range(offset, offset + limit))


@router.get("/traces/{trace_id}/sentences/{sentence}/alternatives")
def get_alternatives(
    trace_id: OpenTrace, sentence: Index, library: Library, revision: Revision = None
) -> Alternatives:
    """What the model said instead of a sentence, grouped by meaning."""
    with library.read() as session:
        document = traces.document(session, trace_id, revision)
        check_sentence(document, sentence)
        run = rollouts.counted(session, document, "resampling", sentence, with_text=needs_text(document))
        replies = {
            name: rollouts.counted(session, document, name, sentence, with_text=False)
            for name in judged_series(document)
        }
        replacements = attachments.replacements(session, trace_id, sentence)
    return alternatives(
        document.sentences[sentence].readable,
        document,
        run,
        replacements,
        groupings.remembered(library, document),
        replies,
    )


@router.get("/compare")
def compare(a: str, b: str, library: Library, viewer: Who) -> list[Pair]:
    """The similar sentences of two traces, paired in order."""
    with library.read() as session:
        left, right = (
            traces.sentences(session, access.opened(session, viewer, TraceRow, name).id) for name in (a, b)
        )
    return pair_sentences(left, right)
