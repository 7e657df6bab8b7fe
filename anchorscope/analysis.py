"""The Python interface."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from anchorscope.engine.endpoints.config import Endpoint
from anchorscope.engine.keeper import Keeper
from anchorscope.engine.protocols import Model, ModelSpec, Precision
from anchorscope.errors import InputError
from anchorscope.facts import Rollout
from anchorscope.formats.document import Document
from anchorscope.formats.exporters import files, page
from anchorscope.formats.exporters.figures import Figure
from anchorscope.formats.exporters.rows import sentence_rows
from anchorscope.formats.finding import main_finding
from anchorscope.formats.parts import Cut, Sentence, WhatIf
from anchorscope.formats.table import as_table
from anchorscope.methods.ablation import Ablation, ablate
from anchorscope.methods.adding import branch_request, check_addition, request_for
from anchorscope.methods.in_memory import InMemory
from anchorscope.progress import display_progress
from anchorscope.request import Request
from anchorscope.stats.heads import RECEIVER_HEADS
from anchorscope.text.editing import Kind

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Analysis:
    document: Document

    @property
    def rollouts(self) -> list[Rollout]:
        """The resampled continuations. A document from the API holds only their counts."""
        return self.document.attachments.rollouts.get("resampling", [])

    @property
    def sentences(self) -> list[Sentence]:
        return self.document.sentences

    @property
    def cuts(self) -> list[Cut]:
        return self.document.cuts

    @property
    def anchors(self) -> list[int]:
        """The anchors' indices for the main reward, largest change first."""
        return self.document.anchors()

    @property
    def finding(self) -> str:
        return main_finding(self.document)

    @property
    def edits(self) -> list[WhatIf]:
        """Oldest first."""
        return self.document.edits

    def what_if(
        self,
        sentence: int,
        kind: Kind,
        text: str | None = None,
        *,
        keep: int = 0,
        strength: float | None = None,
        **settings: Any,
    ) -> Analysis:
        """A new analysis, whose last edit deletes, rewrites, follows, hides or strengthens this sentence.

        `keep` later sentences stay as they are.
        `settings` are `rollouts`, `model`, `endpoints` and `progress`.
        """
        edit = {"sentence": sentence, "kind": kind, "text": text, "keep": keep, "strength": strength}
        return self._with("edit", edit=edit, **settings)

    def measure_resilience(self, sentence: int | None = None, **settings: Any) -> Analysis:
        """A new analysis, with the resilience of this sentence, or else of the anchors."""
        return self._with("resilience", sentence=sentence, **settings)

    def branch(
        self, rollout: Rollout, *, of: WhatIf | None = None, progress: bool = True, **settings: Any
    ) -> Analysis:
        """Analyse one of its rollouts, or of an edit's, as a trace of its own."""
        endpoints, series = settings.pop("endpoints", None), of.series if of else "resampling"
        request = branch_request(self.document, series, rollout, **settings)
        return _run_request(request, self._precision, endpoints, progress=progress)

    def rollouts_of(self, edit: WhatIf) -> list[Rollout]:
        return self.document.attachments.rollouts.get(edit.series, [])

    @property
    def _precision(self) -> Precision | None:
        made = self.document.provenance.get("trace")
        return made.precision if made else None

    def _with(
        self,
        method: str,
        model: str | os.PathLike[str] | None = None,
        endpoints: Mapping[str, Endpoint] | None = None,
        progress: bool = True,
        **fields: Any,
    ) -> Analysis:
        document, name = self.document, os.fspath(model or self.document.model)
        check_addition(document, [method], name, document.attachments.rollouts)
        request = request_for(document, name, [method], **fields)
        return _run_request(request, self._precision, endpoints, document, progress=progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.document.model_dump_json(), encoding="utf-8")

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        figure: Figure = "chart",
        view: str = "",
        rollouts: bool | None = None,
    ) -> None:
        """Write JSON, CSV, HTML, SVG or PNG, by the path's suffix.

        `view` is as in the explorer's address: "s=13&view=tree". By default only JSON holds the rollouts.
        """
        kind, settings = cast(files.Format, Path(path).suffix[1:].lower()), files.settings_of(view)
        if kind not in files.MEDIA_TYPES:
            raise InputError(f"End the file's name with one of .{', .'.join(files.MEDIA_TYPES)}.")
        if kind == "json":
            left_out = {"attachments": {"rollouts"}} if rollouts is False else None
            content = self.document.model_dump_json(exclude=left_out).encode()
        elif kind == "html":
            content = self._page(settings, rollouts=bool(rollouts)).encode()
        else:
            content = files.table_or_figure(self.document, kind, figure, settings)
        Path(path).write_bytes(content)

    def to_dataframe(self) -> DataFrame:
        """A row for each sentence, with the columns of the CSV export. What was not measured is missing."""
        from pandas import DataFrame

        frame = DataFrame(sentence_rows(self.document)).set_index("sentence")
        return frame.astype(dict.fromkeys(frame.columns[frame.isna().all()], float))

    def _page(self, settings: dict[str, str], *, rollouts: bool) -> str:
        held = page.Selection(self.document, [settings], is_whole=rollouts).held()
        return page.trace_page(self.document, held, settings)

    def _repr_html_(self) -> str:
        # A frame keeps the notebook's styles and keys apart from the explorer's.
        return (
            '<iframe title="Anchorscope" sandbox="allow-scripts" width="100%" height="720" style="border: 0" '
            f'srcdoc="{escape(self._page({}, rollouts=False))}"></iframe>'
        )

    def __repr__(self) -> str:
        return as_table(self.document)


def load(path: str | os.PathLike[str]) -> Analysis:
    """Read a document from `Analysis.save`, `anchorscope analyze --json` or the API."""
    return Analysis(Document.parse(Path(path).read_bytes(), str(path)))


def analyze(
    question: str,
    *,
    answer: str | float | None = None,
    model: str | os.PathLike[str] | None = None,
    trace: str | None = None,
    methods: Sequence[str] | None = None,
    rollouts: int | None = None,
    precision: Precision | None = None,
    endpoints: Mapping[str, Endpoint] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Analysis:
    """Find the sentences that decided a model's answer to `question`.

    1. The model writes a trace, unless `trace` gives its text.
    2. From every cut between sentences, the model continues `rollouts` times.
    3. Their answers give each cut's value, and each sentence's advantage and verdict.
    4. The other `methods` run: by default, all that the model allows.

    `settings` are the other fields of `anchorscope.request.Request`, such as `seed`, `effort`,
    `strategy`, `want`, `behaviour` and `critic`. A model named `NAME@lab` runs through `endpoints["lab"]`.
    The model stays loaded for the next call. Progress goes to standard error, unless `progress` is false.
    """
    name = None if model is None else os.fspath(model)
    request = Request.of(
        question=question,
        answer=answer,
        model=name,
        trace=trace,
        methods=methods,
        rollouts=rollouts,
        **settings,
    )
    return _run_request(request, precision, endpoints, progress=progress)


def ablate_heads(
    problems: Sequence[tuple[str, str | float]],
    *,
    model: str | os.PathLike[str] | None = None,
    heads: int = RECEIVER_HEADS,
    samples: int = 4,
    precision: Precision | None = None,
    progress: bool = True,
    **settings: Any,
) -> Ablation:
    """Accuracy on (question, answer) pairs with the top receiver heads zeroed, as many random ones, and none.

    `settings` are the sampling and prompt fields of `anchorscope.request.Request`.
    """
    requests = [Request.of(question=question, answer=answer, **settings) for question, answer in problems]
    with opened(model, precision) as loaded, display_progress(enabled=progress) as on_progress:
        return ablate(loaded, requests, heads, samples, on_progress=on_progress)


def run(model: Model, request: Request, keeper: Keeper | None = None) -> Analysis:
    return Analysis(InMemory(model, request, keeper or Keeper({})).run())


_keeper = Keeper({})


def _run_request(
    request: Request,
    precision: Precision | None,
    endpoints: Mapping[str, Endpoint] | None,
    document: Document | None = None,
    *,
    progress: bool,
) -> Analysis:
    with display_progress(enabled=progress) as on_progress:
        on_progress(f"Loading {request.model or 'the default model'}", None, "")
        with opened(request.model, precision, endpoints) as model:
            return Analysis(InMemory(model, request, _keeper, document, on_progress).run())


@contextmanager
def opened(
    name: str | os.PathLike[str] | None,
    precision: Precision | None,
    endpoints: Mapping[str, Endpoint] | None = None,
) -> Iterator[Model]:
    """The model stays loaded for the next call."""
    if (endpoints := dict(endpoints or {})) != _keeper.endpoints:
        _keeper.drop_all()
        _keeper.endpoints = endpoints
    if name is None:
        from anchorscope.engine import hardware  # Loads torch.

        name = hardware.default_model(hardware.best_device())
    try:
        yield _keeper.model(ModelSpec(os.fspath(name), precision=precision))
    except BaseException:
        _keeper.drop_all()  # Its engine may still hold this call's rows.
        raise
