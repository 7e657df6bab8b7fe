"""Attention over one stretch of keys, with the log-sum-exp by which stretches are merged."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import NamedTuple

import torch
from torch import Tensor

from anchorscope.engine.linear import batched_product

# Finite, so that a stretch with nothing visible gets no weight and not NaN.
MASKED = -1e6
_log = logging.getLogger(__name__)
_THIN_ROWS = 8
_MANY_SCORES = 1 << 15
_SAME_SIZE = {torch.bfloat16: torch.int16, torch.float32: torch.int32}


class Partial(NamedTuple):
    """Attention over some of the keys, and the log of the weight that they hold."""

    output: Tensor  # [rows or pages, key heads, queries per key head, head size]
    log_weight: Tensor  # The same, with a last size of 1


class Scratch:
    """What a processor uses again and again: it pays a page fault for every fresh 4 kB."""

    def __init__(self) -> None:
        self._buffers: dict[str, Tensor] = {}
        self._bags: dict[tuple[int, int], tuple[Tensor, Tensor]] = {}

    def take(self, name: str, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        """It holds until the next one of that name is taken."""
        size = prod(shape)
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers[name] = torch.empty(size * 3 // 2, dtype=dtype)
        return self._buffers[name][:size].view(*shape)

    def thin_product(self, left: Tensor, right: Tensor) -> Tensor:
        """`left @ right` for a few rows and many matrices, as weighted sums of the rows of `right`.

        `bmm` would first repack each matrix, which takes longer than the product.
        """
        *batch, rows, inner = left.shape
        bags = prod(batch) * rows
        if (rows, inner) not in self._bags or len(self._bags[rows, inner][1]) <= bags:
            places = torch.arange(prod(batch) * 2 * inner, dtype=torch.int32).view(-1, 1, inner)
            indices = places.expand(-1, rows, -1).flatten()
            self._bags[rows, inner] = indices, torch.arange(0, len(indices) + 1, inner, dtype=torch.int32)
        indices, offsets = self._bags[rows, inner]
        sums, *_ = torch.embedding_bag(
            right.flatten(0, -2),
            indices[: bags * inner],
            offsets[: bags + 1],
            per_sample_weights=left.flatten(),
            include_last_offset=True,
        )
        return sums.view(*batch, rows, -1)


@dataclass(frozen=True)
class Products:
    """By plain matrix products, which can cap the scores and show the weights."""

    scale: float
    softcap: float | None
    scratch: Scratch

    def over_trunk(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Partial:
        return self.weigh_trunk(queries, keys, values, bias, queries.dtype)[0]

    def weigh_trunk(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor, dtype: torch.dtype
    ) -> tuple[Partial, Tensor]:
        """keys, values: [key heads, keys, head size]; bias: [rows, as many of the last keys as need it].

        Also gives the weights, [key heads, rows, queries per key head, keys], in `dtype` or wider.
        """
        rows, heads, group, _ = queries.shape
        flat = self._scaled(queries).transpose(0, 1).flatten(1, 2)
        shape = (heads, rows * group, keys.shape[1])
        if queries.is_cpu:
            # Left to `bmm`, a slice of the keys would be transposed as it is copied.
            scores = batched_product(
                flat, keys.contiguous().mT, self.scratch.take("scores", shape, queries.dtype)
            )
            if dtype != scores.dtype:
                scores = self.scratch.take("wide", shape, dtype).copy_(scores)
        elif queries.dtype == torch.float32:
            scores = torch.bmm(flat, keys.mT)
        else:  # Only CUDA can keep a 16-bit product unrounded.
            scores = torch.bmm(flat, keys.mT, torch.float32)
        weights, log_weight = self._softmax(scores.view(heads, rows, group, -1), bias[:, None])
        output = batched_product(weights.view(shape).to(values.dtype), values).view(heads, rows, group, -1)
        return Partial(output.transpose(0, 1), log_weight.transpose(0, 1)), weights

    def over_pages(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Partial:
        """Each is [pages, key heads, queries or page tokens, ·]."""
        is_thin = queries.is_cpu and queries.shape[2] <= _THIN_ROWS
        product = self.scratch.thin_product if is_thin else torch.matmul
        weights, log_weight = self._softmax(product(self._scaled(queries), keys.mT), bias)
        return Partial(product(weights, values), log_weight)

    def _scaled(self, queries: Tensor) -> Tensor:
        return queries * (self.scale / (self.softcap or 1))

    def _softmax(self, scores: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        if self.softcap:
            scores.tanh_().mul_(self.softcap)
        scores[..., scores.shape[-1] - bias.shape[-1] :].add_(bias)
        top = _largest(scores)
        weights = torch.softmax(scores, -1, out=scores if scores.is_cpu else None)
        # The largest weight is exp(top - log-sum-exp), which saves a second pass of exponentials.
        return weights, top - _largest(weights, signed=False).float().log_()


def _largest(numbers: Tensor, *, signed: bool = True) -> Tensor:
    """Along the last axis. Read as integers, which a processor compares six times faster."""
    if numbers.numel() < _MANY_SCORES:
        return numbers.amax(-1, keepdim=True)
    bits = numbers.view(_SAME_SIZE[numbers.dtype])
    top = bits.amax(-1, keepdim=True)
    if signed:  # Negative numbers sort backwards.
        top = top.where(top >= 0, bits.amin(-1, keepdim=True))
    return top.view(numbers.dtype)


@dataclass(frozen=True)
class Fused:
    """By one kernel that never writes the scores. On a processor it is the slower."""

    scale: float

    def over_trunk(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Partial:
        # The queries of one key head go along the batch, so that no key or mask is copied.
        size = (queries.shape[2], *keys.shape)
        parts = self.over_pages(queries.transpose(0, 2), keys.expand(size), values.expand(size), bias)
        return Partial(*(part.transpose(0, 2) for part in parts))

    def over_pages(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Partial:
        bias = bias.expand(*queries.shape[:3], keys.shape[2])
        if queries.is_cpu:
            output, log_weight = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
                queries, keys, values, attn_mask=bias, scale=self.scale
            )
        else:
            output, log_weight, *_ = torch.ops.aten._scaled_dot_product_efficient_attention(
                queries, keys, values, bias, True, scale=self.scale
            )
        return Partial(output, log_weight[:, :, : queries.shape[2], None])  # CUDA pads the queries.


@cache
def fused_agrees(device: torch.device, dtype: torch.dtype, head_size: int) -> bool:
    """Which sizes and types the fused kernel takes depends on the card and on torch, so it is tried once."""
    noise = torch.randn(4, 2, 64, head_size, generator=torch.Generator().manual_seed(0)).to(device, dtype)
    queries, keys, values = noise[:2, :, :3].contiguous(), noise[:2], noise[2:]
    bias = noise.new_zeros(2, 64)
    bias[0, 9:] = MASKED
    scale = head_size**-0.5
    expected = Products(scale, None, Scratch()).over_trunk(queries, keys[0], values[0], bias)
    try:
        found = Fused(scale).over_trunk(queries, keys[0], values[0], bias)
        Fused(scale).over_pages(queries, keys, values, bias[:, None, None])
        for ours, plain in zip(found, expected, strict=True):
            torch.testing.assert_close(ours.float(), plain.float(), atol=0.05, rtol=0.05)
    except AssertionError, RuntimeError:
        _log.warning(
            "Fused attention does not work on this device, so plain products are used", exc_info=True
        )
        return False
    return True
