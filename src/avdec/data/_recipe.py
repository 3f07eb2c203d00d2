"""Decodes the frames and the sound of one sample."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from avdec import AVDecoder
from avdec._api.open_video import Chosen, DecodedFrames, OpenVideo, with_open_video
from avdec._catalog.rows import Row
from avdec.data._augment import Augmenter
from avdec.data._batch import Room, as_array, new_array
from avdec.data._framing import Framing
from avdec.data._timing import Timing

Sample: TypeAlias = dict[str, Any]


class _Decoded(NamedTuple):
    video: torch.Tensor
    frames: DecodedFrames  # of all views, one after the other
    sound_seconds: float  # how long a clip's is


@dataclasses.dataclass
class Recipe:
    """`views` and `repeats` are (clips, crops), and at most one is given."""

    timing: Timing
    framing: Framing
    views: tuple[int, int] | None
    sample_rate: int | None
    channels: int
    repeats: tuple[int, int] | None = None
    augmenter: Augmenter | None = None

    def __post_init__(self) -> None:
        if self.views and self.views[1] > 1:
            self.framing.check_cutting()
        if self.augmenter:
            self._unaugmented = self.framing.changed(self.augmenter.decode_keywords)

    def decode(
        self,
        decoder: AVDecoder,
        row: Row,
        new_random: Callable[[], np.random.Generator],
        room: Room,
    ) -> Sample:
        read = self._read_views if self.views else functools.partial(self._read, new_random)
        video, frames, sound_seconds = with_open_video(decoder, lambda each: read(each, row, room))
        several = self.views or self.repeats
        shape = (-1, self.timing.num) if several else (-1,)
        sample = {
            "video": video,
            "indices": torch.from_numpy(frames.indices.reshape(shape)),
            "seconds": torch.from_numpy(frames.seconds.reshape(shape)),
            "valid": torch.from_numpy(frames.valid.reshape(shape)),
        }
        if self.sample_rate:
            starts = frames.seconds[:: self.timing.num].tolist()
            sound_at = {at: self._sound(decoder, row, at, sound_seconds) for at in set(starts)}
            sounds, lengths = zip(*map(sound_at.__getitem__, starts), strict=True)
            sample["audio"] = torch.from_numpy(np.stack(sounds) if several else sounds[0])
            sample["audio_length"] = torch.tensor(lengths) if several else lengths[0]
        return sample

    def _read(
        self, new_random: Callable[[], np.random.Generator], video: OpenVideo, row: Row, room: Room
    ) -> _Decoded:
        random = new_random()
        clips, crops = self.repeats or (1, 1)
        framing = self._unaugmented if self.augmenter else self.framing
        shares = self.timing.draw_shares(random, clips)
        chosen = self.timing.choose(video, row, shares, framing.rules)
        if crops > 1:
            chosen = Chosen(*(self._for_each_crop(values, crops) for values in chosen))
        pictures = [framing.draw(video, random) for _ in range(clips * crops)]
        output = _Output(room, has_views=self.repeats is not None)
        if self.augmenter:
            frames = video.read_clips(chosen, pictures, new_array)
            shape = self._in_layout(frames.data.shape, framing.picture.layout)
            targets = output(shape, self.framing.picture.dtype)
            for clip, target in zip(frames.data, targets, strict=True):
                self.augmenter.apply(clip, target, random)
        else:
            frames = video.read_clips(chosen, pictures, output)
        return _Decoded(output.video, frames, self._sound_seconds(video, row))

    def _read_views(self, video: OpenVideo, row: Row, room: Room) -> _Decoded:
        assert self.views
        (clips, crops), framing = self.views, self.framing
        shares = np.linspace(0, 1, clips) if clips > 1 else np.array([0.5])
        chosen = self.timing.choose(video, row, shares[:, None], framing.rules)
        output = _Output(room, has_views=True)
        if crops == 1:
            frames = video.read_clips(chosen, [framing.centered(video)] * clips, output)
            return _Decoded(output.video, frames, self._sound_seconds(video, row))
        # The crops overlap, so the picture is resized once and they are cut from that.
        whole = video.read_clips(chosen, [framing.uncropped(video)] * clips, new_array)
        parts = framing.cut(whole.data, crops)
        dtype = (
            whole.data.dtype.name if framing.picture.dtype == "native" else framing.picture.dtype
        )
        views = output((clips * crops, *parts[0].shape[1:]), dtype)
        for number, part in enumerate(parts):
            views[number::crops] = part
        frames = DecodedFrames(views, *(self._for_each_crop(each, crops) for each in whole[1:]))
        return _Decoded(output.video, frames, self._sound_seconds(video, row))

    def _for_each_crop(self, by_frame: Any, crops: int) -> Any:
        if by_frame is None:
            return None
        return by_frame.reshape(-1, self.timing.num).repeat(crops, axis=0).ravel()

    def _in_layout(self, shape: tuple[int, ...], layout: str) -> tuple[int, ...]:
        """The sample's shape for clips that have `shape` in another layout."""
        lengths = dict(zip(layout.replace("T", "N"), shape[1:], strict=True))
        return shape[0], *(lengths[axis] for axis in self.framing.picture.layout.replace("T", "N"))

    def _sound_seconds(self, video: OpenVideo, row: Row) -> float:
        return self.timing.duration(video, row) if self.sample_rate else 0

    def _sound(
        self, decoder: AVDecoder, row: Row, start_seconds: float, seconds: float
    ) -> tuple[NDArray[np.float32], int]:
        """The samples, and how many of them are the file's."""
        rate = self.sample_rate
        assert rate is not None
        sound = np.zeros((self.channels, round(seconds * rate)), np.float32)
        count = math.ceil(min(sound.shape[1], (row.end_seconds - start_seconds) * rate))
        if count <= 0 or not decoder.has_audio_stream():
            return sound, 0
        end_seconds = start_seconds + count / rate
        audio = decoder.audio(
            start_seconds, end_seconds, sample_rate=rate, channels=self.channels, pad=True
        )
        sound[:, :count] = audio.data.numpy()
        return sound, audio.num_valid


class _Output:
    """Gives the decoder the sample's own tensor, as an array with an axis of views."""

    video: torch.Tensor

    def __init__(self, room: Room, has_views: bool) -> None:
        self._room = room
        self._has_views = has_views

    def __call__(self, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
        self.video = self._room(shape if self._has_views else shape[1:], getattr(torch, dtype))
        return as_array(self.video).reshape(shape)
