"""A CUDA graph's rules, on a processor: the same operations on the same memory, and nothing else."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_NEEDS_THE_HOST = (
    "_local_scalar_dense",
    "item",
    "is_nonzero",
    "nonzero",
    "lift_fresh",
    "masked_select",
    "equal",
)


class Recording(TorchDispatchMode):
    replays = 0

    def __init__(self, work, _=None):
        super().__init__()
        self._calls = []
        with self:
            work()

    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        if operation.overloadpacket.__name__ in _NEEDS_THE_HOST:
            raise AssertionError(f"{operation} cannot be recorded")
        result = operation(*arguments, **options or {})
        self._calls.append((operation, arguments, options or {}, tree_leaves(result)))
        return result

    def replay(self):
        Recording.replays += 1
        for operation, arguments, options, results in self._calls:
            for old, new in zip(results, tree_leaves(operation(*arguments, **options)), strict=True):
                if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)
