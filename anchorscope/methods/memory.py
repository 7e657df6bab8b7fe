"""What has been found so far, where there is no library to hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from anchorscope.errors import InputError
from anchorscope.facts import Rollout
from anchorscope.formats.critic import Critic
from anchorscope.methods.steps import Arrays, Result


@dataclass
class Memory:
    """A `Known`."""

    drawn: dict[str, list[Rollout]] = field(default_factory=dict)
    _measured: dict[str, dict[int, Arrays]] = field(default_factory=dict)

    @property
    def has_results(self) -> bool:
        return bool(self.drawn or self._measured)

    def add(self, method: str, results: Sequence[Result]) -> None:
        for result in results:
            if isinstance(result, Rollout):
                self.drawn.setdefault(method, []).append(result)
            else:
                self._measured.setdefault(method, {})[result.number] = result.arrays

    def rollouts(self, method: str) -> Sequence[Rollout]:
        return self.drawn.get(method, ())

    def texts(self, cut: int, series: str = "resampling") -> Sequence[Rollout]:
        return [rollout for rollout in self.rollouts(series) if rollout.cut == cut]

    def measurements(self, method: str) -> Mapping[int, Arrays]:
        return self._measured.get(method, {})

    measured = measurements

    def other_kurtoses(self) -> Sequence[NDArray[Any]]:
        return ()

    def critic(self, name: str) -> Critic:
        """With no library, its name is its file."""
        try:
            return Critic.parse(Path(name).read_bytes(), name)
        except OSError as error:
            raise InputError(f"The critic's file {name} cannot be read: {error.strerror}.") from None
