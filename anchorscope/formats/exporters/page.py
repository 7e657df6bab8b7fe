"""A page that holds the explorer and its data, and needs no server."""

import gzip
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Any, NoReturn

from markupsafe import Markup
from pydantic_core import to_json

from anchorscope.errors import ModelError
from anchorscope.facts import Rollout
from anchorscope.formats.document import Document
from anchorscope.formats.finding import main_finding
from anchorscope.methods import tallies
from anchorscope.methods.alternatives import Alternatives, Grouping, alternatives, group_by_meaning
from anchorscope.methods.behaviour import judged_series
from anchorscope.resources import VIEWER, built
from anchorscope.templates import fill

_HEAD_MATRIX_BYTES = 8 << 20
_GROUPED_WORDINGS = 1_000


@dataclass(frozen=True)
class Selection:
    """What a page holds of a trace: everything, or what is quick to make and to load."""

    document: Document
    views: Sequence[Mapping[str, str]] = ()
    """The settings of the views that it opens on, which are always whole."""
    is_whole: bool = False

    def arrays(self) -> list[str]:
        """Where the heads' matrices are large, only the layers of the first receivers."""
        if not (heads := self.document.heads) or self.is_whole:
            return self.document.array_names
        rows = -(-len(self.document.sentences) // heads.cell)
        room = max(1, _HEAD_MATRIX_BYTES // (2 * heads.heads * rows * (rows + 1)))
        by_need = dict.fromkeys([*(layer for layer, _ in heads.receivers), *range(heads.layers)])
        kept = {
            *map(str, list(by_need)[:room]),
            *(view.get("head", "").partition(".")[0] for view in self.views),
        }
        left_out = {name for layer, name in enumerate(heads.matrices) if str(layer) not in kept}
        return [name for name in self.document.array_names if name not in left_out]

    def held(self, group: Grouping = group_by_meaning) -> dict[str, Any]:
        """All that the explorer would ask a server for, from the document's attachments."""
        attached, runs = self.document.attachments, self._by_cut("resampling")
        return {
            "document": self.document.model_dump(mode="json", exclude={"attachments"}),
            "arrays": {
                name: b64encode(attached.arrays[name]).decode()
                for name in self.arrays()
                if name in attached.arrays
            },
            "alternatives": dict(self._alternatives(runs, group)),
            "rollouts": {series: self._by_cut(series) for series in attached.rollouts if series != "forced"}
            if self.is_whole
            else None,
        }

    def _by_cut(self, series: str) -> defaultdict[int, list[Rollout]]:
        return tallies.by_cut(self.document.attachments.rollouts.get(series, ()))

    def _alternatives(
        self, runs: Mapping[int, list[Rollout]], group: Grouping
    ) -> Iterator[tuple[int, Alternatives]]:
        """Grouping by meaning is slow, so it goes to the sentences that a reader will open first."""
        document, embedded = self.document, 0
        replies = {series: self._by_cut(series) for series in judged_series(document)}
        needed = {*(view.get("s", "").lstrip("ab") for view in self.views), *map(str, document.anchors())}
        sizes = [
            max((abs(a.estimate) for a in s.advantage.values() if a), default=0) for s in document.sentences
        ]
        for cut in sorted(range(len(sizes)), key=lambda cut: -sizes[cut]):
            is_grouped = self.is_whole or str(cut) in needed or embedded < _GROUPED_WORDINGS
            said = document.attachments.replacements.get(cut, {})
            found = alternatives(
                document.sentences[cut].readable,
                document,
                runs[cut],
                said,
                group if is_grouped else _refuse,
                {series: by_cut[cut] for series, by_cut in replies.items()},
            )
            embedded += sum(len(alternative.wordings) for alternative in found.groups)
            yield cut, found


def _refuse(_: Sequence[str]) -> NoReturn:
    raise ModelError("An export with everything groups them by meaning.")


def trace_page(document: Document, held: dict[str, Any], settings: dict[str, str], **options: Any) -> str:
    content = {"kind": "trace", "traces": [held], "settings": settings}
    texts = [main_finding(document), *(sentence.readable for sentence in document.sentences)]
    return page(document.title, texts, content, **options)


def page(
    title: str,
    texts: Sequence[str],
    content: dict[str, Any],
    *,
    root: str | None = None,
    pages: Collection[str] = (),
) -> str:
    """One file; or, given the way to the `root` of a static site, a page of it that can link to `pages`.

    `texts` are for readers with no scripts. The first describes the page.
    """
    data = to_json(content | {"root": root, "pages": list(pages)})
    script, style = (viewer_file(name) for name in ("viewer.js", "viewer.css"))
    return fill(
        "offline.html",
        title=title,
        texts=texts,
        root=root,
        data=b64encode(gzip.compress(data, compresslevel=6, mtime=0)).decode(),
        script=Markup(script),
        style=Markup(style),
        script_source="'self'" if root else _hash_source(script),
        style_source="'self'" if root else _hash_source(style),
    )


@cache
def viewer_file(name: str) -> str:
    # Either would keep an inline script from ending where it should.
    text = built(VIEWER / name).read_text(encoding="utf-8")
    return text.replace("</script", r"\x3c/script").replace("<!--", r"\x3c!--")


def _hash_source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
