"""A model's configuration and tokenizer, wherever its weights run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging as transformers_logging

from anchorscope.engine.checkpoints import find_checkpoint
from anchorscope.engine.protocols import Precision
from anchorscope.errors import AnchorscopeError, ModelError, is_out_of_memory
from anchorscope.limits import TRACE_TOKENS
from anchorscope.text.chat import Chat

_log = logging.getLogger(__name__)


class Pretrained:
    precision: Precision | None = None
    why_opaque: str | None = None

    def __init__(self, name: str, revision: str | None) -> None:
        self.name, self._checkpoint = name, find_checkpoint(name, revision)
        self.revision = self._checkpoint.revision
        with self._loading():
            folder = self._checkpoint.folder
            # A configuration may name kernels, which transformers would download and run.
            self._config = AutoConfig.from_pretrained(
                folder, trust_remote_code=False, attn_implementation=None, experts_implementation=None
            )
            tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            self.chat, self._end_of_turn = Chat(tokenizer), tokenizer.eos_token_id
        text_config = self._config.get_text_config()
        self.context_tokens: int = getattr(text_config, "max_position_embeddings", None) or TRACE_TOKENS

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Keeps transformers' bars off the terminal, and words its failures for the user."""
        had_bars = transformers_logging.is_progress_bar_enabled()
        transformers_logging.disable_progress_bar()
        try:
            yield
        except AnchorscopeError:
            raise
        except Exception as error:  # Damaged files fail in every way.
            if "trust_remote_code" in str(error):
                raise ModelError(
                    f"{self.name} needs code from its own repository, which is never run. "
                    "Choose a model that transformers supports by itself."
                ) from error
            if is_out_of_memory(error):
                raise ModelError(
                    f"Memory ran out while {self.name} was loading. "
                    "Choose a smaller model, or close other programs."
                ) from error
            _log.exception("Loading %s failed", self.name)
            cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
            raise ModelError(
                f"{self.name} could not be loaded as a causal language model "
                f"({type(error).__name__}: {cause}). Check its files, or choose another model."
            ) from error
        finally:
            if had_bars:
                transformers_logging.enable_progress_bar()
