"""Put a matrix of links into a document: its strongest edges at hand, and all of it on demand."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anchorscope.formats.document import Document
from anchorscope.formats.parts import Links
from anchorscope.stats.curve import Floats
from anchorscope.stats.missing import nan_mean

EDGES_PER_SENTENCE = 8
_FARTHEST_REACH = 256


def no_links(sentences: int) -> Floats:
    """[target, 1 + source], all not measured. Column 0 is the question."""
    return np.full((sentences, sentences), np.nan, np.float32)


def add_links(
    document: Document,
    name: str,
    strengths: Floats,
    clear: NDArray[np.bool_] | None = None,
    *,
    signed: bool = False,
) -> None:
    """`clear` marks the links that stand out from noise. Only if `signed` is a negative one a link."""
    size = np.nan_to_num(np.abs(strengths) if signed else strengths).clip(min=0)
    clear = np.ones_like(size, bool) if clear is None else clear
    priority = size + clear * (size > 0) * size.max()
    kept = np.zeros_like(clear)
    count = min(EDGES_PER_SENTENCE, len(size))
    for axis in (0, 1):
        strongest = np.argpartition(-priority, count - 1, axis).take(range(count), axis)
        np.put_along_axis(kept, strongest, True, axis)
    edges = [
        (int(column) - 1, int(target), _three_figures(strengths[target, column]), bool(clear[target, column]))
        for target, column in np.argwhere(kept & (size > 0))
    ]
    reach = np.array([nan_mean(strengths[:, 1:].diagonal(-distance), 0) for distance in range(1, len(size))])
    document.links[name] = Links(
        edges=sorted(edges, key=lambda edge: -abs(edge[2])),
        matrix=document.attach(strengths[np.tri(len(size), dtype=bool)]),
        reach=[rounded(mean) for mean in reach[:_FARTHEST_REACH]],
    )
    # Near links are strong whatever is said, and a late sentence has only near ones.
    for source, sentence in enumerate(document.sentences):
        later = strengths[source + 1 :, source + 1 : source + 2].ravel()
        sentence.influence[name] = rounded(nan_mean(later - reach[: len(later)], 0))


def rounded(number: Any) -> float | None:
    return None if np.isnan(number) else _three_figures(number)


def _three_figures(number: Any) -> float:
    return float(f"{number:.3g}") + 0.0
