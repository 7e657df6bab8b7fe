"""What a worker runs on, and the models that it keeps open."""

from dataclasses import dataclass
from typing import Self

from anchorscope.engine.keeper import Keeper
from anchorscope.engine.protocols import ModelSpec, Precision
from app.settings import Settings


@dataclass(frozen=True)
class Outfit:
    device: str
    default_model: str
    precision: Precision
    matrix_rate: float
    keeper: Keeper

    @classmethod
    def of_this_machine(cls, settings: Settings) -> Self:
        from anchorscope.engine import hardware  # Loads torch.

        device = hardware.best_device()
        precision = settings.precision or hardware.best_precision(device)
        return cls(
            device=hardware.device_name(device),
            default_model=settings.model or hardware.default_model(device),
            precision=precision,
            matrix_rate=hardware.matrix_rate(device, hardware.DTYPES[precision]),
            keeper=Keeper(settings.endpoints),
        )

    def spec_for(self, name: str | None) -> ModelSpec:
        return ModelSpec(name or self.default_model, None, self.precision)

    def names_of(self, name: str | None) -> list[str]:
        """What a unit that this model can serve has as its model."""
        return [name, *[""] * (name == self.default_model)] if name else []
