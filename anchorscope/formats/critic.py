"""A trained critic, as it is saved."""

from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from anchorscope.errors import InputError
from anchorscope.formats.parts import Part
from anchorscope.validation import explain

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,59}$"


class Critic(Part):
    critic_version: Literal[1] = 1
    name: str = Field(pattern=NAME_PATTERN)
    backbone: str
    revision: str
    reward: str
    traces: int
    problem_sets: list[str]
    folds: dict[str, int] = Field(
        description="For each problem that it was trained on, the head that never saw it."
    )
    heads: list[list[float]] = Field(
        min_length=1, description="A bias, then weights. The last saw every problem."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len({*map(len, self.heads)}) > 1 or not all(
            0 <= f < len(self.heads) - 1 for f in self.folds.values()
        ):
            raise ValueError("Its heads do not fit its folds")
        return self

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        try:
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise InputError(
                f"{name} is not a critic that this release reads. {explain(error.errors()[:3])}"
            ) from None
