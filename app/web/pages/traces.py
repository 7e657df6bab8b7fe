"""A trace, or two side by side: by address or by permalink, as a page or as an embed."""

import gzip
from collections.abc import Sequence

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from anchorscope.formats.finding import main_finding
from app.sharing import sharing_of
from app.store import jobs, permalinks, traces
from app.store import library as catalogue
from app.web.dependencies import Library, Revision, Who
from app.web.pages.unfurling import Unfurled, card_address
from app.web.rendering import page_data, render

router = APIRouter()


@router.get("/traces/{trace_id}")
@router.get("/embed/traces/{trace_id}")
def trace_page(
    request: Request, trace_id: str, library: Library, viewer: Who, revision: Revision = None
) -> HTMLResponse:
    with library.read() as session:
        job = None if revision or _is_embed(request) else jobs.latest_for_trace(session, viewer, trace_id)
        is_written = traces.exists(session, trace_id)
    if job and not is_written:
        data = page_data(job=job, documents=[], sharings=[], siblings=[], pinned=None)
        return render(
            request, "trace.html", page="trace", unfurled=Unfurled(job.title, ""), sentences=[], data=data
        )
    return _page(request, library, viewer, [(trace_id, revision)], {} if revision else None, job)


@router.get("/compare")
@router.get("/embed/compare")
def compare_page(
    request: Request,
    a: str,
    b: str,
    library: Library,
    viewer: Who,
    revisiona: Revision = None,
    revisionb: Revision = None,
) -> HTMLResponse:
    return _page(
        request, library, viewer, [(a, revisiona), (b, revisionb)], {} if revisiona or revisionb else None
    )


@router.get("/s/{code}")
@router.get("/embed/s/{code}")
def permalink_page(request: Request, code: str, library: Library, viewer: Who) -> HTMLResponse:
    with library.read() as session:
        view = permalinks.get(session, viewer, code)
    return _page(
        request, library, viewer, [(trace.id, trace.revision) for trace in view.traces], view.settings
    )


def _is_embed(request: Request) -> bool:
    return request.url.path.startswith("/embed/")


def _page(
    request: Request,
    library: Library,
    viewer: Who,
    shown: Sequence[tuple[str, int | None]],
    pinned: dict[str, str] | None,
    job: jobs.Job | None = None,
) -> HTMLResponse:
    """`pinned` holds the settings that the page opens with, and is None where it follows new results."""
    with library.read() as session:
        sharings = [sharing_of(session, viewer, trace_id) for trace_id, _ in shown]
        documents = [gzip.decompress(traces.packed_document(session, *one)) for one in shown]
        entries = [catalogue.entry(session, trace_id) for trace_id, _ in shown]
        findings = [
            main_finding(traces.document(session, entry.id, revision)) if revision else entry.finding
            for entry, (_, revision) in zip(entries, shown, strict=True)
        ]
        is_one = len(shown) == 1
        siblings = (
            catalogue.siblings(session, viewer, entries[0]) if is_one and not _is_embed(request) else []
        )
        sentences = traces.sentences(session, entries[0].id) if is_one else []
    each = (
        f"{entry.model}, {entry.outcome}. {finding}" for entry, finding in zip(entries, findings, strict=True)
    )
    unfurled = Unfurled(
        entries[0].title if is_one else f"{entries[0].title}: two traces",
        findings[0] if is_one else " ".join(each),
        card_address(request, *shown[0], (pinned or {}) | dict(request.query_params)),
        all(sharing.visibility == "public" for sharing in sharings),
    )
    data = page_data(
        job=job, documents=b"[%s]" % b",".join(documents), sharings=sharings, siblings=siblings, pinned=pinned
    )
    entry = "embed" if _is_embed(request) else "trace" if is_one else "compare"
    return render(request, "trace.html", page=entry, unfurled=unfurled, sentences=sentences, data=data)
