"""A model that runs on this machine."""

from collections.abc import Collection, Generator, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM, GenerationConfig

from anchorscope.engine import hardware, pooling, states, suppression
from anchorscope.engine.fallback import GenerateEngine
from anchorscope.engine.pretrained import Pretrained
from anchorscope.engine.protocols import Engine, Hiding, ModelSpec, PooledAttention, Suppressed
from anchorscope.engine.rows import Trunk
from anchorscope.engine.shared_trunk import SharedTrunkEngine, can_serve
from anchorscope.errors import ModelError

_MEMORY_MARGIN = 1.15
_UNPACKED = ("mxfp4", "fp8")  # Left as they are, they run only through downloaded kernels.


def engine_for(network: Any, end_tokens: Collection[int]) -> Engine:
    if can_serve(network.config):
        return SharedTrunkEngine(network, end_tokens)
    return GenerateEngine(network, end_tokens)


def _why_opaque(config: Any) -> str | None:
    if can_serve(config):
        return None
    kinds = getattr(config.get_text_config(), "layer_types", None) or ()
    if others := sorted(set(kinds) - {"full_attention", "sliding_attention", "chunked_attention"}):
        return f"its {others[0].replace('_', '-')} layers pass a sentence on with no attention to hide"
    return f"the attention of {config.model_type}, as it is configured, cannot be reproduced exactly here"


class LocalModel(Pretrained):
    """The weights wait for `engine`."""

    def __init__(self, spec: ModelSpec) -> None:
        self._device = hardware.best_device()
        super().__init__(spec.name or hardware.default_model(self._device), spec.revision)
        self.precision = spec.precision or hardware.best_precision(self._device)
        self._dtype = hardware.DTYPES[self.precision]
        self.why_opaque = _why_opaque(self._config)
        quantization = getattr(self._config, "quantization_config", None) or {}
        if quantization.get("quant_method") in _UNPACKED:
            quantization["dequantize"] = True

    @cached_property
    def engine(self) -> Engine:
        with self._loading():
            self._check_that_it_fits()
            self._checkpoint.fetch_weights()
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                self._checkpoint.folder,
                config=self._config,
                dtype=self._dtype,
                attn_implementation="eager" if self._needs_eager_attention else None,
                use_safetensors=True,
                use_kernels=False,
                trust_remote_code=False,
                output_loading_info=True,
            )
            network, report = loaded
            if missing := sorted(report["missing_keys"]):
                raise ModelError(
                    f"{self.name} is not a whole causal language model: it lacks {missing[0]}. "
                    "Choose a chat or reasoning model."
                )
            engine = engine_for(network.to(self._device), self._end_tokens(network.generation_config))
            for parameter in network.parameters():
                if parameter.is_cpu and isinstance(engine, SharedTrunkEngine):
                    # The projections were copied when packed; this lets go of the mapped file.
                    parameter.data = parameter.data.clone()
            return engine

    def pool_attention(
        self, trunk: Trunk, cuts: Sequence[int], question: tuple[int, int] = (0, 0)
    ) -> Generator[int, None, PooledAttention]:
        return pooling.pool_attention(self._network, trunk, cuts, question)

    def read_spans(self, trunk: Trunk, cuts: Sequence[int]) -> Generator[int, None, NDArray[np.float32]]:
        return states.read_spans(self._network, trunk, cuts)

    def suppress(
        self, trunk: Trunk, cuts: Sequence[int], hidings: Sequence[Hiding], temperature: float
    ) -> Iterator[int | Suppressed]:
        return suppression.suppress(self._network, trunk, cuts, hidings, temperature)

    @property
    def _network(self) -> Any:
        assert isinstance(self.engine, SharedTrunkEngine), "Methods check `why_opaque` first."
        return self.engine.network

    @property
    def _needs_eager_attention(self) -> bool:
        """Fused attention silently skips a soft cap on the scores."""
        return bool(getattr(self._config.get_text_config(), "attn_logit_softcapping", None))

    def _end_tokens(self, generation: GenerationConfig) -> set[int]:
        ends = generation.eos_token_id
        return {*(ends if isinstance(ends, list) else [ends]), self._end_of_turn} - {None}

    def _check_that_it_fits(self) -> None:
        with torch.device("meta"):
            outline = AutoModelForCausalLM.from_config(self._config, trust_remote_code=False)
        size = self._dtype.itemsize
        needed, free = outline.num_parameters() * size * _MEMORY_MARGIN, hardware.free_memory(self._device)
        if needed > free:
            where = "GPU memory" if self._device.type == "cuda" else "memory"
            raise ModelError(
                f"{self.name} needs about {needed / 1e9:,.1f} GB of {where} in {self.precision}, and "
                f"{free / 1e9:,.1f} GB is free. Choose a smaller model, or close other programs."
            )
