"""Decodes the frames and the sound of one sample."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch

from avdec import AVDecoder
from avdec._catalog.rows import Row
from avdec.data._framing import Framing
from avdec.data._timing import Moments, Timing

Sample: TypeAlias = dict[str, Any]
# Gives the contiguous tensor that a sample's video of this shape and type goes into.
Room: TypeAlias = Callable[[tuple[int, ...], torch.dtype], torch.Tensor]


@dataclasses.dataclass
class Recipe:
    timing: Timing
    framing: Framing
    views: tuple[int, int] | None
    sample_rate: int | None
    channels: int

    def decode(
        self, decoder: AVDecoder, row: Row, random: np.random.Generator, room: Room
    ) -> Sample:
        if self.views:
            return self._decode_views(decoder, row, *self.views, room)
        moments = self.timing.choose(decoder, row, random.random(1))
        picture = self.framing.draw(decoder, random)
        plan = decoder.plan(**moments.selection, **picture)
        sample = _read(decoder, moments, out=room(plan.shape, plan.dtype), **picture)
        if self.sample_rate:
            sample["audio"] = self._sound(decoder, row, sample["seconds"][0].item())
        return sample

    def _decode_views(
        self, decoder: AVDecoder, row: Row, clips: int, crops: int, room: Room
    ) -> Sample:
        """One call, so that a frame is decoded once however many views show it."""
        shares = np.linspace(0, 1, clips) if clips > 1 else np.array([0.5])
        picture = self.framing.uncropped(decoder) if crops > 1 else self.framing.centered(decoder)
        whole = _read(decoder, self.timing.choose(decoder, row, shares), **picture)
        parts = whole.pop("video").split(self.timing.num, self.framing.time_axis)
        if crops > 1:
            parts = [crop for part in parts for crop in self.framing.cut(part, crops)]
        video = room((len(parts), *parts[0].shape), parts[0].dtype)
        for view, part in zip(video, parts, strict=True):
            # NumPy's copy starts no threads of its own, as torch's would from each of ours.
            np.copyto(_as_array(view), _as_array(part))
        by_clip = {name: values.view(clips, -1) for name, values in whole.items()}
        if self.sample_rate:
            starts = by_clip["seconds"][:, 0].tolist()
            by_clip["audio"] = torch.stack([self._sound(decoder, row, at) for at in starts])
        by_view = np.arange(clips).repeat(crops)
        return {"video": video} | {name: values[by_view] for name, values in by_clip.items()}

    def _sound(self, decoder: AVDecoder, row: Row, start_seconds: float) -> torch.Tensor:
        rate = self.sample_rate
        assert rate is not None
        length = round(self.timing.duration(decoder, row) * rate)
        if not decoder.has_audio_stream():
            return torch.from_numpy(np.zeros((self.channels, length), np.float32))
        end_seconds = start_seconds + length / rate
        sound: torch.Tensor = decoder.audio(
            start_seconds, end_seconds, sample_rate=rate, channels=self.channels, pad=True
        ).data
        if row.end_seconds < end_seconds:
            sound.numpy()[:, math.ceil((row.end_seconds - start_seconds) * rate) :] = 0
        return sound


def _read(decoder: AVDecoder, moments: Moments, **picture: Any) -> Sample:
    frames = decoder.frames(**moments.selection, **picture)
    valid = torch.from_numpy(frames.valid.numpy() & moments.is_inside)
    return {
        "video": frames.data,
        "indices": frames.indices,
        "seconds": frames.seconds,
        "valid": valid,
    }


def _as_array(tensor: torch.Tensor) -> Any:
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
