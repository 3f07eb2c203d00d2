"""The methods of Megatron-Energon's decoder, with its rules for ranges, over avdec's readers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from avdec._arguments import checked_number
from avdec._decoder_base import DecoderBase
from avdec._energon_types import AVData, AVMetadata
from avdec._errors import InvalidMediaError, UsageError
from avdec._limits import check_frame_count
from avdec._picture import Picture
from avdec._results import Array, to_output
from avdec._session import Session
from avdec._trace import traced

Ranges: TypeAlias = Iterable[Sequence[float]]
Clips: TypeAlias = tuple[list[Array], list[tuple[float, float]]]
VideoUnit: TypeAlias = Literal["seconds", "frames"]
AudioUnit: TypeAlias = Literal["seconds", "samples"]

_IMAGE_FORMATS = ("apng", "bmp_pipe", "gif", "jpeg_pipe", "png_pipe", "webp_pipe")
_FORMATS_WITH_AUDIO_DURATION = ("avi", "flac", "mov", "wav")


class EnergonMethods(DecoderBase):
    @traced
    def get_clips(
        self,
        video_clip_ranges: Ranges | None = None,
        audio_clip_ranges: Ranges | None = None,
        video_unit: VideoUnit = "seconds",
        audio_unit: AudioUnit = "seconds",
        video_out_frame_size: tuple[int, int] | None = None,
    ) -> AVData:
        """`get_video_clips` and `get_audio_clips` together."""
        video: Clips = [], []
        audio: Clips = [], []
        if video_clip_ranges is not None:
            video = self.get_video_clips(video_clip_ranges, video_unit, video_out_frame_size)
        if audio_clip_ranges is not None:
            audio = self.get_audio_clips(audio_clip_ranges, audio_unit)
        return _as_data(video, audio)

    @traced
    def get_video_clips(
        self,
        video_clip_ranges: Ranges,
        video_unit: VideoUnit = "seconds",
        video_out_frame_size: tuple[int, int] | None = None,
    ) -> Clips:
        """One (T, 3, H, W) clip per range, both ends included. The size is (width, height).

        A range that starts beyond the end is dropped.
        """
        if video_unit not in ("seconds", "frames"):
            raise UsageError(f'video_unit must be "seconds" or "frames", not {video_unit!r}')
        ranges = [
            (checked_number("start", a), checked_number("end", b)) for a, b in video_clip_ranges
        ]
        for start, end in ranges:
            if start > end:
                raise UsageError(f"a video range must not end before it starts: {start} > {end}")
        picture = Picture() if video_out_frame_size is None else _sized(video_out_frame_size)
        return self._media.run(
            "get_video_clips", lambda session: _video_clips(session, ranges, video_unit, picture)
        )

    @traced
    def get_audio_clips(
        self, audio_clip_ranges: Ranges, audio_unit: AudioUnit = "seconds"
    ) -> Clips:
        """One (channels, samples) clip per range, end excluded, in the codec's own sample type.

        A range that starts beyond the end is dropped.
        """
        ranges = list(audio_clip_ranges)
        return self._wrapped(
            self._media.run(
                "get_audio_clips", lambda s: s.audio.energon_clips(ranges, audio_unit, s.origin)
            )
        )

    @traced
    def get_video(self) -> AVData:
        """Every frame, as one clip."""
        whole = [(0, math.inf)]
        clips = self._media.run("get_video", lambda s: _video_clips(s, whole, "frames", Picture()))
        return _as_data(clips, ([], []))

    @traced
    def get_audio(self) -> AVData:
        """Every sample, as one clip."""
        clips = self._media.run("get_audio", lambda s: s.audio.energon_whole(s.origin))
        return _as_data(([], []), self._wrapped(clips))

    @traced
    def get_video_with_audio(self) -> AVData:
        audio, video = self.get_audio(), self.get_video()
        audio.video_clips, audio.video_timestamps = video.video_clips, video.video_timestamps
        return audio

    @traced
    def get_frames(self, video_decode_audio: bool = False) -> AVData | None:
        """The whole video, or else the whole audio. None for images and for what is not media."""
        try:
            name = self._media.run("get_frames", lambda session: session.container.format)
        except InvalidMediaError:
            return None
        if name in _IMAGE_FORMATS:
            return None
        if not self.has_video_stream():
            return self.get_audio()
        return self.get_video_with_audio() if video_decode_audio else self.get_video()

    @traced
    def get_metadata(
        self,
        get_video: bool = True,
        get_video_duration: bool = True,
        get_video_frame_count: bool = True,
        get_video_frame_size: bool = True,
        get_audio: bool = True,
        get_audio_duration: bool = True,
        get_audio_num_samples: bool = False,
    ) -> AVMetadata:
        """A false flag skips the work for its field; a duration in the header is given anyway."""

        def gather(session: Session) -> AVMetadata:
            found = AVMetadata()
            if get_video and session.find("video"):
                found.video_fps = session.video_fps()
                found.video_duration = (
                    session.video_duration()
                    if get_video_duration
                    else session.stored_video_duration()
                )
                if get_video_frame_count:
                    found.video_num_frames = session.video.num_frames
                if get_video_frame_size:
                    found.video_width, found.video_height = session.video.size
            if get_audio and session.has_decodable_audio():
                track = session.audio
                found.audio_channels, found.audio_sample_rate = track.channels, track.sample_rate
                if get_audio_duration or session.container.format in _FORMATS_WITH_AUDIO_DURATION:
                    found.audio_duration = track.duration()
                if get_audio_num_samples:
                    found.audio_num_samples = track.num_samples()
            return found

        return self._media.run("get_metadata", gather)

    @traced
    def get_video_duration(self, get_frame_count: bool = False) -> tuple[float | None, int | None]:
        """Seconds, and the frame count if asked for. (None, None) without video."""

        def gather(session: Session) -> tuple[float | None, int | None]:
            if not session.find("video"):
                return None, None
            return session.video_duration(), session.video.num_frames if get_frame_count else None

        return self._media.run("get_video_duration", gather)

    @traced
    def get_audio_duration(self) -> float | None:
        return self._media.run(
            "get_audio_duration", lambda s: s.audio.duration() if s.find("audio") else None
        )

    @traced
    def get_video_fps(self) -> float:
        """The stream's average rate."""
        return self._media.run("get_video_fps", Session.video_fps)

    @traced
    def get_audio_samples_per_second(self) -> int:
        return self._media.run("get_audio_samples_per_second", lambda s: s.audio.sample_rate)

    @traced
    def has_video_stream(self) -> bool:
        return self._media.run("has_video_stream", lambda s: s.find("video") is not None)

    @traced
    def has_audio_stream(self) -> bool:
        return self._media.run("has_audio_stream", lambda s: s.find("audio") is not None)

    def _wrapped(self, clips: Clips) -> Clips:
        return [to_output(clip, self._media.options.output) for clip in clips[0]], clips[1]


def _as_data(video: Clips, audio: Clips) -> AVData:
    return AVData(
        video_clips=video[0],
        video_timestamps=video[1],
        audio_clips=audio[0],
        audio_timestamps=audio[1],
    )


def _sized(size: Sequence[int]) -> Picture:
    if len(size) != 2:
        raise ValueError(f"video_out_frame_size must be (width, height), not {size!r}")
    return Picture(width=size[0], height=size[1])


def _video_clips(
    session: Session, ranges: Sequence[tuple[float, float]], unit: VideoUnit, picture: Picture
) -> Clips:
    video = session.video
    clock, last = video.clock, video.num_frames - 1
    # The header's duration, from which callers space their clips, can exceed the frames' own.
    limit = last + 1 if unit == "frames" else max(clock.end_seconds, session.video_duration())
    bounds = np.array([pair for pair in ranges if pair[0] < limit]).reshape(-1, 2)
    if unit == "frames":
        spans = bounds.clip(0, last).astype(np.int64).tolist()
    else:
        spans = clock.on_screen(bounds).clip(0, last).tolist()
        spans = [(clock.first_at_same_time(a) if a < b else a, b) for a, b in spans]
    if not spans:
        return [], []
    check_frame_count(sum(b - a + 1 for a, b in spans), session.limits)
    data = video.read(np.concatenate([np.arange(a, b + 1) for a, b in spans]), picture).data
    clips, done = [], 0
    for first, final in spans:
        clips.append(data[done : (done := done + final - first + 1)])
    firsts, finals = np.array(spans).T
    times = clock.starts(firsts).tolist(), clock.stated_ends(finals).tolist()
    return clips, list(zip(*times, strict=True))
