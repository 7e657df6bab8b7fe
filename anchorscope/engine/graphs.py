"""Record a forward pass once and replay it: Python launches kernels more slowly than a GPU runs them."""

import logging
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from anchorscope.engine.batches import Batch

_log = logging.getLogger(__name__)
_PASSES_BEFORE_RECORDING = 4  # Recording costs about as many.
_KEPT = 32
_LEAST_CORRELATION = 0.99


class Recording(Protocol):
    def replay(self) -> None: ...


Recorder = Callable[[Callable[[], object], Any], Recording]
"""Takes the work, and any recording whose memory the new one may share."""


def record_cuda_graph(work: Callable[[], object], other: torch.cuda.CUDAGraph | None) -> Recording:
    graph, stream = torch.cuda.CUDAGraph(), _recording_stream()
    stream.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(stream):  # Also around the capture, which does not leave it if it fails.
            work()  # Libraries set themselves up for each stream, which cannot be recorded.
            with torch.cuda.graph(
                graph, other.pool() if other else None, stream, capture_error_mode="thread_local"
            ):
                work()
    finally:
        torch.cuda.current_stream().wait_stream(stream)
    return graph


@cache
def _recording_stream() -> torch.cuda.Stream:
    """Graphs share memory only if they share a stream."""
    return torch.cuda.Stream()


class _Graph(NamedTuple):
    recording: Recording
    inputs: Batch
    logits: Tensor


class Graphs:
    def __init__(self, recorder: Recorder | None, most_rows: int) -> None:
        self._recorder, self._most_rows = recorder, most_rows
        self._graphs: OrderedDict[Hashable, _Graph] = OrderedDict()
        self._passes: Counter[Hashable] = Counter()
        self._logits: Tensor | None = None  # One buffer for all, since it is large.

    def clear(self) -> None:
        """Call it whenever a cache moves or goes: a recording holds its addresses."""
        self._graphs.clear()
        self._passes.clear()

    def run(self, blocks: Hashable, batch: Batch, forward: Callable[[Batch], Tensor]) -> Tensor:
        """`forward(batch)`, which must be safe to repeat. The result holds until the next call."""
        shape = blocks, tuple(tensor.shape for tensor in batch)
        if graph := self._graphs.get(shape):
            self._graphs.move_to_end(shape)
            for recorded, new in zip(graph.inputs, batch, strict=True):
                recorded.copy_(new)
            graph.recording.replay()
            return graph.logits
        logits = forward(batch)
        self._passes[shape] += 1
        if (
            self._recorder
            and self._passes[shape] >= _PASSES_BEFORE_RECORDING
            and len(logits) <= self._most_rows
        ):
            try:
                self._graphs[shape] = self._record(self._recorder, batch, forward, logits)
            except RuntimeError:  # For lack of memory too, which the plain pass had enough of.
                _log.warning("This model's passes cannot be recorded, so it runs more slowly", exc_info=True)
                self._recorder = self._logits = None
                self.clear()
            if len(self._graphs) > _KEPT:
                del self._passes[self._graphs.popitem(last=False)[0]]
        return logits

    def _record(
        self, recorder: Recorder, batch: Batch, forward: Callable[[Batch], Tensor], expected: Tensor
    ) -> _Graph:
        if self._logits is None:
            self._logits = expected.new_empty(self._most_rows, expected.shape[1])
        inputs, logits = Batch(*(tensor.clone() for tensor in batch)), self._logits[: len(expected)]
        other = next((graph.recording for graph in self._graphs.values()), None)
        recording = recorder(lambda: logits.copy_(forward(inputs)), other)
        logits.zero_()
        recording.replay()
        # Not equality: sums on a GPU are taken in any order. The first row is never an idle one.
        if not torch.cosine_similarity(logits[0].float(), expected[0].float(), 0) > _LEAST_CORRELATION:
            raise RuntimeError("A recorded pass gave other logits")
        return _Graph(recording, inputs, logits)
