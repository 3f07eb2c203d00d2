"""What a decoder returns."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from avdec._audio.track import DecodedAudio
from avdec._base.optional_torch import needs_torch
from avdec._base.options import Output
from avdec._video.picture import Picture
from avdec._video.track import DecodedFrames

# A torch.Tensor or a numpy.ndarray, as the decoder's `output` says.
Array: TypeAlias = Any


class Record(dict[str, Any]):
    """A mapping with attribute access. An absent part is a missing key and a None attribute."""

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *values: Any, **named: Any) -> None:
        # torch's collation and pinning rebuild a mapping by passing its type another mapping.
        is_copy = len(values) == 1 and type(values[0]) in (dict, type(self))
        parts = dict(values[0]) if is_copy else dict(zip(self._fields, values, strict=False))
        super().__init__({k: v for k, v in (parts | named).items() if v is not None})
        if is_copy and isinstance(values[0], Record) and "data" not in named:
            vars(self).update(vars(values[0]))

    if not TYPE_CHECKING:

        def __init_subclass__(cls, **keywords: Any) -> None:
            super().__init_subclass__(**keywords)
            for name in cls._fields:  # __getattr__ is tried only after a slow failure
                if not hasattr(cls, name):
                    setattr(cls, name, property(operator.methodcaller("get", name)))

        def __getattr__(self, name: str) -> Any:
            if name in self or name in self._fields:
                return self.get(name)
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")

        def __setattr__(self, name: str, value: Any) -> None:
            self[name] = value

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={_summary(value)}" for name, value in self.items())
        return f"{type(self).__name__}({parts})"


def _summary(value: Any) -> str:
    if not hasattr(value, "shape") or not value.shape:
        return repr(value)
    dtype = str(value.dtype).removeprefix("torch.")
    if len(value.shape) > 1 or value.shape[0] == 0:
        return f"<{'x'.join(map(str, value.shape))} {dtype}>"
    if dtype == "bool":
        return f"<{int(value.sum())} of {value.shape[0]}>"
    first, last = (round(value[at].item(), 3) for at in (0, -1))
    return f"[{first}]" if value.shape[0] == 1 else f"[{first} ... {last}]"


class PixelForm(TypedDict):
    """How the `data` of a `Frames` was asked for. Pickles hold it, as a plain dict."""

    layout: str
    color: str
    levels: str  # "plain", "normalised" or "native"
    shape: tuple[int, ...]


class Frames(Record):
    """Decoded frames with their numbers and times.

    This is a dict with attribute access, so a torch `DataLoader` can collate and pin it. Each field
    is a torch tensor, or a NumPy array if the decoder has `output="numpy"`.

    Attributes:
        data: The pixels. By default they are uint8 RGB of shape `(N, 3, H, W)`. The `color`,
            `dtype` and `layout` arguments change that.
        indices: The number of each frame in the video, as int64 of shape `(N,)`.
        seconds: The time at which each frame starts, as float64 of shape `(N,)`.
        durations: The seconds for which each frame is shown, as float64 of shape `(N,)`.
        valid: One bool for each frame. It is false where the requested frame is damaged or outside
            the video, and another frame replaces it.

    Example:
        >>> frames = avdec.AVDecoder("clip.mp4").frames([0, 25])
        >>> frames.data.shape, frames.seconds.tolist()
        (torch.Size([2, 3, 180, 320]), [0.0, 1.0])
    """

    _fields = ("data", "indices", "seconds", "durations", "valid")
    data: Array
    indices: Array
    seconds: Array
    durations: Array
    valid: Array

    # Not an item, because callers take every item for a tensor.
    _form: PixelForm | None = None
    _is_data_replaced = False

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "data" and self.get(name, value) is not value:
            vars(self)["_is_data_replaced"] = True
        super().__setitem__(name, value)


class Audio(Record):
    """Decoded audio with its sample rate and start time.

    This is a dict with attribute access, so a torch `DataLoader` can collate and pin it.

    Attributes:
        data: The samples, of shape `(channels, samples)` and by default float32. This is a torch
            tensor, or a NumPy array if the decoder has `output="numpy"`.
        sample_rate: The sample rate in hertz.
        start: The time of the first sample in seconds.
        num_valid: The number of samples in each channel that came from the file. The other samples
            are silence that fills padding, gaps or damage.

    Example:
        >>> audio = avdec.AVDecoder("clip.mp4").audio(1, 2)
        >>> audio.data.shape, audio.sample_rate
        (torch.Size([1, 48000]), 48000)
    """

    _fields = ("data", "sample_rate", "start", "num_valid")
    data: Array
    sample_rate: int
    start: float
    num_valid: int


class Clip(Record):
    """The frames and the audio of one time range.

    This is a dict with attribute access, so a torch `DataLoader` can collate and pin it. If the
    file lacks a stream, that key is missing from the dict, and the attribute is None.

    Attributes:
        video: The `Frames`, or None if the file has no video.
        audio: The `Audio`, or None if the file has no audio.

    Example:
        >>> clip = avdec.AVDecoder("clip.mp4").clip(1, 2, num=4)
        >>> clip.video.indices.tolist(), clip.audio.start
        ([25, 37, 50, 62], 1.0)
    """

    _fields = ("video", "audio")
    video: Frames | None
    audio: Audio | None


def to_output(array: NDArray[Any], output: Output) -> Array:
    """Wrap an array for the caller without copying it."""
    return _wrapper(output)(array)


def to_typed_output(array: NDArray[Any], dtype: str, output: Output) -> Array:
    """Also for bfloat16, which the array holds as int16."""
    wrapped = to_output(array, output)
    return wrapped.view(sys.modules["torch"].bfloat16) if dtype == "bfloat16" else wrapped


@functools.cache
def _wrapper(output: Output) -> Callable[[NDArray[Any]], Array]:
    if output == "numpy":
        return np.asarray
    with needs_torch("returning tensors", 'pass output="numpy"'):
        import torch

    return torch.from_numpy


def as_frames(decoded: DecodedFrames, picture: Picture, output: Output) -> Frames:
    data, indices, seconds, durations, valid = decoded
    wrap = _wrapper(output)
    shown = to_typed_output(data, picture.dtype, output) if picture.out is None else picture.out
    frames = Frames.__new__(Frames)  # every part is there, so none of __init__ is needed
    frames.update(
        data=shown,
        indices=wrap(indices),
        seconds=wrap(seconds),
        durations=wrap(durations),
        valid=wrap(valid),
    )
    levels = "native" if picture.dtype == "native" else "normalised" if picture.std else "plain"
    vars(frames)["_form"] = PixelForm(
        layout=picture.layout, color=picture.color, levels=levels, shape=data.shape
    )
    return frames


def as_audio(
    decoded: DecodedAudio, output: Output, dtype: str = "float32", out: Array | None = None
) -> Audio:
    data, sample_rate, start, num_valid = decoded
    shown = to_typed_output(data, dtype, output) if out is None else out
    audio = Audio.__new__(Audio)  # as in `as_frames`
    audio.update(data=shown, sample_rate=sample_rate, start=start, num_valid=num_valid)
    return audio
