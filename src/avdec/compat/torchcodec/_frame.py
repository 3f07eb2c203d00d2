"""The results of torchcodec's decoders."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch import Tensor


class _Result:
    """It unpacks into its fields, and prints only the shape of its data."""

    data: Tensor

    def __iter__(self) -> Iterator[Any]:
        return iter(vars(self).values())

    def __repr__(self) -> str:
        _, *others = vars(self).items()
        lines = [f"  {name}: {value}\n" for name, value in others]
        return f"{type(self).__name__}:\n  data (shape): {self.data.shape}\n" + "".join(lines)

    def _require(self, condition: bool, expected: str) -> None:
        if not condition:
            raise ValueError(f"a {type(self).__name__} needs {expected}, not {self.data.shape}")


@dataclass(repr=False)
class Frame(_Result):
    data: Tensor
    pts_seconds: float
    duration_seconds: float

    def __post_init__(self) -> None:
        self._require(self.data.ndim == 3, "data with 3 dimensions")
        self.pts_seconds, self.duration_seconds = map(
            float, (self.pts_seconds, self.duration_seconds)
        )


@dataclass(repr=False)
class FrameBatch(_Result):
    data: Tensor
    pts_seconds: Tensor
    duration_seconds: Tensor

    def __post_init__(self) -> None:
        shapes = {self.data.shape[:-3], self.pts_seconds.shape, self.duration_seconds.shape}
        self._require(self.data.ndim >= 3 and len(shapes) == 1, "a picture for each of its times")

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, key: Any) -> FrameBatch:
        return FrameBatch(self.data[key], self.pts_seconds[key], self.duration_seconds[key])

    def __iter__(self) -> Iterator[FrameBatch]:
        return map(FrameBatch, self.data, self.pts_seconds, self.duration_seconds)


@dataclass(repr=False)
class AudioSamples(_Result):
    data: Tensor
    pts_seconds: float
    duration_seconds: float
    sample_rate: int

    def __post_init__(self) -> None:
        self._require(self.data.ndim == 2, "data with 2 dimensions")
        self.pts_seconds, self.sample_rate = float(self.pts_seconds), int(self.sample_rate)
