"""Find the sentences of a language model's reasoning that decided its answer."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.5.0"

if TYPE_CHECKING:
    from anchorscope.analysis import Analysis, ablate_heads, analyze, load
    from anchorscope.engine.endpoints.config import Endpoint
    from anchorscope.errors import AnchorscopeError
    from anchorscope.methods.tags import tag_sentences
    from anchorscope.stats.adaptive import find_anchors
    from anchorscope.text.answers import extract_answer
    from anchorscope.text.groups import same_answer
    from anchorscope.text.sentences import split_sentences

__all__ = [
    "Analysis",
    "AnchorscopeError",
    "Endpoint",
    "ablate_heads",
    "analyze",
    "extract_answer",
    "find_anchors",
    "load",
    "same_answer",
    "split_sentences",
    "tag_sentences",
]

# Imported on first use, so that the engine runs where only torch and transformers are installed.
_HOMES = {
    "Analysis": "analysis",
    "AnchorscopeError": "errors",
    "Endpoint": "engine.endpoints.config",
    "ablate_heads": "analysis",
    "analyze": "analysis",
    "extract_answer": "text.answers",
    "find_anchors": "stats.adaptive",
    "load": "analysis",
    "same_answer": "text.groups",
    "split_sentences": "text.sentences",
    "tag_sentences": "methods.tags",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
