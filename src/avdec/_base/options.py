"""The options that a decoder is made with."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal, TypeAlias

from avdec._base.arguments import checked_choice, checked_integer, checked_number
from avdec._base.limits import Limits
from avdec._base.machine import usable_cores

StreamChoice: TypeAlias = int | Literal["best", "default", False] | None
Output: TypeAlias = Literal["torch", "numpy"]
OnDamage: TypeAlias = Literal["raise", "previous"]

_LARGEST_OFFSET = 2**62
MOST_THREADS = 1024


@dataclasses.dataclass(slots=True)
class Options:
    offset: int
    length: int | None
    video_stream: StreamChoice
    audio_stream: StreamChoice
    threads: int
    output: Output
    rotate: bool
    on_damage: OnDamage
    timeout: float | None
    limits: Limits | None  # None stays None in a pickle, so each machine applies its own default
    verify: bool = False
    index_cache: str | None = None

    def __post_init__(self) -> None:
        self.offset = checked_integer("offset", self.offset, 0, _LARGEST_OFFSET)
        if self.length is not None:
            self.length = checked_integer("length", self.length, 0, _LARGEST_OFFSET)
        if self.video_stream is not None:
            self.video_stream = _checked_stream("video_stream", self.video_stream)
        if self.audio_stream is not None:
            self.audio_stream = _checked_stream("audio_stream", self.audio_stream)
        self.threads = checked_integer("threads", self.threads, 0, MOST_THREADS)
        checked_choice("output", self.output, ("torch", "numpy"))
        self.rotate, self.verify = bool(self.rotate), bool(self.verify)
        checked_choice("on_damage", self.on_damage, ("raise", "previous"))
        if self.timeout is not None:
            self.timeout = checked_number("timeout", self.timeout)
            if self.timeout <= 0:
                raise ValueError(f"timeout must be positive, not {self.timeout}")
        if self.limits is not None and not isinstance(self.limits, Limits):
            raise TypeError(f"limits must be an avdec.Limits, not {self.limits!r}")

    def thread_budget(self) -> int:
        return self.threads or usable_cores()

    def to_dict(self) -> dict[str, Any]:
        """Plain values only, with the limits as a dict."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return values | {"limits": self.limits and dict(vars(self.limits))}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Options:
        values = values | {"limits": values["limits"] and Limits(**values["limits"])}
        return cls(**values)


def _checked_stream(name: str, choice: StreamChoice) -> StreamChoice:
    if isinstance(choice, str):
        return checked_choice(name, choice, ("best", "default"))
    return choice if choice is False else checked_integer(name, choice, 0)


def check_output_holds(output: Output, dtype: str) -> None:
    if dtype == "bfloat16" and output == "numpy":
        raise ValueError("NumPy has no bfloat16; use output='torch'")
