"""The library as files, which any host can serve from any folder."""

from collections.abc import Iterator
from dataclasses import dataclass

from anchorscope.formats.exporters import page
from app import exporting
from app.store import cases, library, search, traces
from app.store.access import NOBODY, Viewer
from app.store.database import Database


@dataclass(frozen=True)
class SiteFile:
    path: str
    content: str
    done: float
    """The share of the site that is made."""


class StaticSite:
    def __init__(self, database: Database, *, is_shared: bool) -> None:
        """It holds what anyone could list. A library with one user has nothing private but by choice."""
        self._database, self._reader = database, NOBODY if is_shared else Viewer(sees_unchosen=True)
        with database.read() as session:
            self.traces = [entry for entry in library.entries(session, self._reader) if entry.revision]
            self.cases = cases.entries(session, self._reader)

    def files(self) -> Iterator[SiteFile]:
        total, words = len(self.traces) + len(self.cases), {}
        for place, entry in enumerate(self.traces, 1):
            with self._database.read() as session:
                document = traces.document(session, entry.id, entry.revision)
            words[entry.id] = " ".join(search.words_in("\n".join(traces.searched_texts(document))))
            html = page.trace_page(
                document, exporting.held_trace(self._database, page.Selection(document)), {}, root="../"
            )
            yield SiteFile(f"traces/{entry.id}.html", html, place / total)
        for place, listed in enumerate(self.cases, len(self.traces) + 1):
            with self._database.read() as session:
                case = cases.published(session, self._reader, listed.id, is_copy=True)
            pages = [
                f"{entry.id} {entry.revision}" for entry in self.traces if entry.id in case.story.trace_ids
            ]
            html = exporting.case_page(self._database, case, root="../", pages=pages)
            yield SiteFile(f"cases/{case.id}.html", html, place / total)
        for name in ("viewer.js", "viewer.css"):
            yield SiteFile(f"assets/{name}", page.viewer_file(name), 1)
        content = {"kind": "library", "entries": self.traces, "cases": self.cases, "words": words}
        texts = [
            "Which sentences of a model's reasoning decided its answer.",
            *(e.title for e in self.traces),
        ]
        yield SiteFile("index.html", page.page("Library", texts, content, root="./"), 1)
