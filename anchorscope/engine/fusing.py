"""Swap common modules for ones that compute the same in fewer passes."""

from typing import Any

from torch import Tensor, nn

from anchorscope.engine.linear import PackedLinear, pack_linears


class _GatedPerceptron(nn.Module):
    """The activation and the gating are done inside the two products."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = plain.gate_proj, plain.up_proj, plain.down_proj

    def forward(self, states: Tensor) -> Tensor:
        output: Tensor = self.down_proj(self.up_proj.times(states, self.gate_proj(states, "swish")))
        return output


def fuse(network: nn.Module) -> None:
    pack_linears(network)
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if fused := _fused(child):
                setattr(parent, name, fused)


def _fused(module: Any) -> nn.Module | None:
    # Gemma's norm, which scales by 1 + weight, has no attribute of this name.
    if type(module).__name__.endswith("RMSNorm") and hasattr(module, "variance_epsilon"):
        norm = nn.RMSNorm(module.weight.shape, module.variance_epsilon)
        norm.weight = module.weight
        return norm
    is_gated = dict(module.named_children()).keys() == {"gate_proj", "up_proj", "down_proj", "act_fn"}
    if is_gated and isinstance(module.up_proj, PackedLinear) and "SiLU" in type(module.act_fn).__name__:
        return _GatedPerceptron(module)
    return None
