"""Matrix products through oneDNN, with weights laid out once for the processor."""

import platform

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 128
_LARGE_PRODUCT = 1 << 22


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_ROWS)
        self.bias = linear.bias

    @property
    def weight(self) -> Tensor:
        """A copy in the ordinary layout."""
        dense: Tensor = self.packed.to_dense()
        return dense

    def forward(self, inputs: Tensor, activation: str = "none") -> Tensor:
        product = torch.ops.mkldnn._linear_pointwise.default
        outputs: Tensor = product(inputs, self._weight_for(inputs), self.bias, activation, [], "")
        return outputs

    def times(self, inputs: Tensor, factors: Tensor) -> Tensor:
        """`self(inputs) * factors`"""
        product = torch.ops.mkldnn._linear_pointwise.binary
        bias = None if self.bias is None else self.bias.to(inputs.dtype)
        outputs: Tensor = product(inputs, factors, self._weight_for(inputs), bias, "mul")
        return outputs

    def _weight_for(self, inputs: Tensor) -> Tensor:
        return self.packed if inputs.dtype == self.packed.dtype else self.weight.to(inputs.dtype)


def pack_linears(module: nn.Module) -> None:
    """Replace the plain linear layers below `module`, where oneDNN can run them."""
    for name, child in list(module.named_children()):
        if type(child) is nn.Linear and _can_pack(child.weight):
            setattr(module, name, PackedLinear(child))
        else:
            pack_linears(child)


def batched_product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """`torch.bmm`. Large float32 products go to oneDNN, since MKL is three times slower on AMD."""
    is_large = left[0].numel() * right.shape[2] >= _LARGE_PRODUCT
    if not (is_large and left.dtype == torch.float32 and _can_pack(right)):
        return torch.bmm(left, right, out=out)
    out = left.new_empty(*left.shape[:2], right.shape[2]) if out is None else out
    for result, a, b in zip(out, left, right, strict=True):
        result.copy_(torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], ""))
    return out


def _can_pack(weight: Tensor) -> bool:
    if not (weight.is_cpu and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()):
        return False
    return weight.dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
