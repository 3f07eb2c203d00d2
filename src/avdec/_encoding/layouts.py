"""Which axis of a caller's frames is which. What the shapes leave open is asked, never guessed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

# For each layout, the axes of the frames, the height, the width and the channels.
AXES = {"NCHW": (0, 2, 3, 1), "NHWC": (0, 1, 2, 3), "CTHW": (1, 2, 3, 0)}
_CHANNEL_COUNTS = (1, 3)


class _Reading(NamedTuple):
    num_frames: int
    height: int
    width: int
    channels: int


class LayoutFinder:
    """For the batches of one video. The earlier ones settle the layout of a short last one."""

    def __init__(self) -> None:
        self._possible = set(AXES)

    def layout_of(self, shape: tuple[int, ...], num_frames: int | None = None) -> str:
        """`shape` is that of a batch, or of a single frame."""
        readings = _readings(shape)
        if not readings:
            raise ValueError(
                "frames must be RGB or gray, as (N, C, H, W), (N, H, W, C) or (C, T, H, W), "
                f"not {shape}"
            )
        # One layout's channels are another's side, and no video is so narrow.
        wide = {k: r for k, r in readings.items() if min(r.height, r.width) > max(_CHANNEL_COUNTS)}
        readings = wide or readings
        readings = {k: r for k, r in readings.items() if r.num_frames == num_frames} or readings
        readings = {k: r for k, r in readings.items() if k in self._possible} or readings
        self._possible = set(readings)
        layout, *others = readings
        if any(_long_axes(shape, other) != _long_axes(shape, layout) for other in others):
            choices = " or ".join(f'layout="{name}"' for name in readings)
            raise ValueError(
                f"the shape {shape} does not tell which axis holds the channels; give {choices}"
            )
        return layout


def frames_of(batch: Any, layout: str) -> Iterator[Any]:
    """Each as a view of (H, W, channels). `batch` may be a single frame."""
    shape = tuple(batch.shape)
    if layout not in _readings(shape):
        raise ValueError(f"frames must be RGB or gray in the layout {layout}, not {shape}")
    if len(shape) == 4 and layout == "CTHW":
        batch = batch.swapaxes(0, 1)
    for frame in batch if len(shape) == 4 else [batch]:
        yield frame if layout == "NHWC" else frame.swapaxes(0, 1).swapaxes(1, 2)


def _readings(shape: tuple[int, ...]) -> dict[str, _Reading]:
    """By each layout that can have this shape."""
    if len(shape) not in (3, 4):
        return {}
    readings = {
        layout: _Reading(*(_as_batch(shape, layout)[axis] for axis in axes))
        for layout, axes in AXES.items()
    }
    return {
        layout: reading
        for layout, reading in readings.items()
        if reading.channels in _CHANNEL_COUNTS and reading.height and reading.width
    }


def _as_batch(shape: tuple[int, ...], layout: str) -> tuple[int, ...]:
    frame_axis = AXES[layout][0]
    return shape if len(shape) == 4 else (*shape[:frame_axis], 1, *shape[frame_axis:])


def _long_axes(shape: tuple[int, ...], layout: str) -> list[tuple[int, int]]:
    """The meaning and length of those longer than 1. Layouts that agree give the same pictures."""
    meanings = map(AXES[layout].index, range(4))
    return [pair for pair in zip(meanings, _as_batch(shape, layout), strict=True) if pair[1] != 1]
