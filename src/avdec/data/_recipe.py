"""Draws the clips of one sample, and decodes their frames and sound."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from avdec import AVDecoder
from avdec._api.open_video import (
    Chosen,
    OpenVideo,
    Picture,
    VideoFacts,
    announce_frames,
    with_open_video,
)
from avdec._api.plain_reader import PlainFile, PlainReader
from avdec._api.sound_span import sound_span
from avdec._base.core import native
from avdec._catalog.rows import Row
from avdec.data._augment import Augmenter
from avdec.data._batch import Room, scratch_array
from avdec.data._framing import Framing
from avdec.data._samples import Sample
from avdec.data._timing import Timing


class _Decoded(NamedTuple):
    video: torch.Tensor
    # Of all views, one after the other.
    indices: NDArray[np.int64]
    seconds: NDArray[np.float64]
    valid: NDArray[np.bool_]


class _Output:
    """Takes the sample's memory once its shape is known, and gives it with an axis of views."""

    video: torch.Tensor

    def __init__(self, room: Room, has_views: bool) -> None:
        self._room = room
        self._has_views = has_views

    def __call__(self, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
        self.video, pixels = self._room(shape if self._has_views else shape[1:], dtype)
        return pixels if self._has_views else pixels[None]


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
        # What the decoder is asked for, which augmentation then turns into the sample's form.
        self._decoded = self.framing
        if self.augmenter:
            self._decoded = self.framing.changed(self.augmenter.decode_keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def decode(
        self,
        decoder: AVDecoder,
        row: Row,
        new_random: Callable[[], np.random.Generator],
        room: Room,
    ) -> tuple[Sample, VideoFacts]:
        def read(video: OpenVideo) -> tuple[_Decoded, float, VideoFacts]:
            decoded = (
                self._read_views(video, row, room)
                if self.views
                else self._read(video, row, new_random(), room)
            )
            sound_seconds = self.timing.duration(video, row) if self.sample_rate else 0
            return decoded, sound_seconds, VideoFacts(video.num_frames, video.size)

        decoded, sound_seconds, facts = with_open_video(decoder, read)
        sample = self._as_sample(decoded)
        if self.sample_rate:
            starts = decoded.seconds[:: self.timing.num].tolist()
            sound_at = {at: self._sound(decoder, row, at, sound_seconds) for at in set(starts)}
            sounds, lengths = zip(*map(sound_at.__getitem__, starts), strict=True)
            has_views = self.views or self.repeats
            sample["audio"] = torch.from_numpy(np.stack(sounds) if has_views else sounds[0])
            sample["audio_length"] = torch.tensor(lengths) if has_views else lengths[0]
            sample["sample_rate"] = self.sample_rate
        return sample, facts

    def announce(self, decoder: AVDecoder, row: Row, random: np.random.Generator) -> None:
        """Tell a remote file which frames `decode` will read."""
        if self.sample_rate and decoder.has_audio_stream():
            sound_span(decoder)  # whose index takes reads of its own
        announce_frames(decoder, lambda video: self._choose(video, row, random))

    def can_prepare(self, decoder_options: dict[str, Any]) -> bool:
        """Whether the number of a video's frames and their size are all that a draw depends on."""
        picture = self._decoded.picture
        if self.views or self.sample_rate or self.timing.fps or self.framing.rules:
            return False
        return bool(picture.width and picture.height) and PlainReader.takes(
            decoder_options, picture
        )

    def prepare(
        self,
        reader: PlainReader,
        file: PlainFile,
        video: VideoFacts,
        random: np.random.Generator,
        room: Room,
    ) -> tuple[Sample, native.PlainRead]:
        """What `decode` would give, still empty, and the read that fills it or returns 0."""
        shares = self.timing.draw_shares(random, self.repeats[0] if self.repeats else 1)
        chosen = self.timing.by_number(range(video.num_frames), shares)
        chosen, pictures = self._with_crops(chosen, video, random)
        output = _Output(room, has_views=bool(self.repeats))
        target_for = (
            functools.partial(self._augmentations, output, random) if self.augmenter else output
        )
        read, seconds = reader.prepare(file, video, chosen, pictures, target_for)
        valid = np.array([True] * len(seconds)) if chosen.is_inside is None else chosen.is_inside
        return self._as_sample(_Decoded(output.video, chosen.indices, seconds, valid)), read

    def _choose(self, video: OpenVideo, row: Row, random: np.random.Generator) -> Chosen:
        if self.views:
            return self._choose_views(video, row)
        shares = self.timing.draw_shares(random, self.repeats[0] if self.repeats else 1)
        return self.timing.choose(video, row, shares, self.framing.rules)

    def _choose_views(self, video: OpenVideo, row: Row) -> Chosen:
        assert self.views
        clips = self.views[0]
        shares = np.linspace(0, 1, clips)[:, None].tolist() if clips > 1 else [[0.5]]
        return self.timing.choose(video, row, shares, self.framing.rules)

    def _read(
        self, video: OpenVideo, row: Row, random: np.random.Generator, room: Room
    ) -> _Decoded:
        chosen, pictures = self._with_crops(self._choose(video, row, random), video, random)
        output = _Output(room, has_views=bool(self.repeats))
        frames = video.read_clips(chosen, pictures, scratch_array if self.augmenter else output)
        if self.augmenter:
            self._augmentations(output, random, frames.data.shape, "uint8").apply(frames.data)
        return _Decoded(output.video, frames.indices, frames.seconds, frames.valid)

    def _augmentations(
        self, output: _Output, random: np.random.Generator, decoded_shape: tuple[int, ...], _: str
    ) -> native.ClipAugmentations:
        assert self.augmenter
        pixels = output(self.augmenter.shape_for(decoded_shape), self.framing.picture.dtype)
        return self.augmenter.drawn(pixels, random)

    def _with_crops(
        self, chosen: Chosen, video: VideoFacts, random: np.random.Generator
    ) -> tuple[Chosen, list[Picture]]:
        clips, crops = self.repeats or (1, 1)
        if crops > 1:
            indices, is_inside = chosen
            chosen = Chosen(
                self._for_each_crop(indices, crops), self._for_each_crop(is_inside, crops)
            )
        return chosen, [self._decoded.draw(video, random) for _ in range(clips * crops)]

    def _read_views(self, video: OpenVideo, row: Row, room: Room) -> _Decoded:
        assert self.views
        (clips, crops), framing = self.views, self.framing
        chosen = self._choose_views(video, row)
        output = _Output(room, has_views=True)
        if crops == 1:
            frames = video.read_clips(chosen, [framing.centered(video)] * clips, output)
            return _Decoded(output.video, frames.indices, frames.seconds, frames.valid)
        # The crops overlap, so the picture is resized once and they are cut from that.
        whole = video.read_clips(chosen, [framing.uncropped(video)] * clips, scratch_array)
        parts, dtype = framing.cut(whole.data, crops), framing.picture.dtype
        shape = (clips * crops, *parts[0].shape[1:])
        pixels = output(shape, whole.data.dtype.name if dtype == "native" else dtype)
        for number, part in enumerate(parts):
            pixels[number::crops] = part
        by_frame = whole.indices, whole.seconds, whole.valid
        return _Decoded(output.video, *(self._for_each_crop(values, crops) for values in by_frame))

    def _for_each_crop(self, by_frame: Any, crops: int) -> Any:
        if by_frame is None:
            return None
        return by_frame.reshape(-1, self.timing.num).repeat(crops, axis=0).ravel()

    def _as_sample(self, decoded: _Decoded) -> Sample:
        """What it has for each frame is still in arrays."""
        video, *by_frame = decoded
        if self.views or self.repeats:
            by_frame = [values.reshape(-1, self.timing.num) for values in by_frame]
        indices, seconds, valid = by_frame
        return {"video": video, "indices": indices, "seconds": seconds, "valid": valid}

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
