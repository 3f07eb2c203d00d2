"""What a decoder returns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A torch.Tensor or a numpy.ndarray, as the decoder's `output` says.
Array: TypeAlias = Any
Output: TypeAlias = Literal["torch", "numpy"]


def to_output(array: NDArray[Any], output: Output) -> Array:
    """Wrap an array for the caller without copying it."""
    if output == "numpy":
        return array
    import torch

    return torch.from_numpy(array)


class Record(dict[str, Any]):
    """A mapping with attribute access. An absent part is a missing key and a None attribute."""

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *values: Any, **named: Any) -> None:
        # torch's collation and pinning rebuild a mapping by passing its type another mapping.
        is_copy = len(values) == 1 and type(values[0]) in (dict, type(self))
        parts = dict(values[0]) if is_copy else dict(zip(self._fields, values, strict=False))
        super().__init__({k: v for k, v in (parts | named).items() if v is not None})

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self or name in self._fields:
                return self.get(name)
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")

        def __setattr__(self, name: str, value: Any) -> None:
            self[name] = value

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


class Frames(Record):
    """Pictures, with each one's index, time, duration and whether it is the frame asked for."""

    _fields = ("data", "indices", "seconds", "durations", "valid")
    data: Array
    indices: Array
    seconds: Array
    durations: Array
    valid: Array


class Audio(Record):
    """Samples as (channels, samples). `start` is in seconds; `num_valid` came from the file."""

    _fields = ("data", "sample_rate", "start", "num_valid")
    data: Array
    sample_rate: int
    start: float
    num_valid: int


class Clip(Record):
    """Frames and audio on one clock. A stream that the file lacks is None."""

    _fields = ("video", "audio")
    video: Frames | None
    audio: Audio | None
