"""The methods that replace Megatron-Energon's, with its rules and without its bugs."""

import io
import math

import numpy as np
import pytest
from support.encoding import draw_sound, encode_video
from support.reference import DATA, reference
from support.sound import reference_samples

from avdec import (
    AVDecoder,
    AVMetadata,
    InvalidMediaError,
    get_clips_uniform,
    get_single_frames_uniform,
)


def numbered(container="mp4", **arguments):
    """Five seconds at 30 frames a second."""
    return encode_video(container, frames=150, rate=30, gop=30, b_frames=2, **arguments)


@pytest.fixture(scope="module")
def video():
    return numbered(audio="aac", channels=2)


def frames_of(clip):
    return np.asarray(clip).transpose(0, 2, 3, 1)


def test_video_ranges_include_both_ends_and_keep_their_order(video):
    ranges = [(1, 2), (4.1, 4.1), (9, 10), (4.9, math.inf), (-1, 0), (1.5, 1.6)]
    clips, timestamps = AVDecoder(video, output="numpy").get_video_clips(ranges)
    spans = [(30, 60), (123, 123), (147, 149), (0, 0), (45, 48)]
    assert timestamps == [(first / 30, (last + 1) / 30) for first, last in spans]
    for clip, (first, last) in zip(clips, spans, strict=True):
        assert np.array_equal(frames_of(clip), reference(video).frames[first : last + 1])


def test_frame_ranges_and_size(video):
    ranges = [(10, 12), (150, 151), (149, math.inf)]
    clips, _ = AVDecoder(video, output="numpy").get_video_clips(ranges, "frames", (40, 20))
    assert [clip.shape for clip in clips] == [(3, 3, 20, 40), (1, 3, 20, 40)]


def test_get_clips_passes_on_the_unit_and_the_size(video):
    data = AVDecoder(video, output="numpy").get_clips([(3, 4)], None, "frames", "seconds", (40, 20))
    assert [clip.shape for clip in data.video_clips] == [(2, 3, 20, 40)]
    assert data.video_timestamps == [(3 / 30, 5 / 30)]


def test_video_with_audio_is_all_of_both(video):
    data = AVDecoder(video, output="numpy").get_video_with_audio()
    assert np.array_equal(frames_of(*data.video_clips), reference(video).frames)
    assert np.array_equal(data.audio_clips, [reference_samples(video)])
    assert data.video_timestamps == [(0, 5)]


def test_a_range_begins_with_the_first_of_the_frames_that_share_its_time():
    path = DATA / "h264_repeated_timestamps.mkv"
    truth = reference(path)
    first = np.flatnonzero(np.diff(truth.seconds) == 0)[0]
    ranges = [(truth.seconds[first], math.inf)]
    (clip,), _ = AVDecoder(path, output="numpy").get_video_clips(ranges)
    assert np.array_equal(frames_of(clip), truth.frames[first:])


def test_a_range_within_the_headers_duration_but_after_the_frames_gives_the_last():
    path = DATA / "h264_edit_list_cut.mp4"  # lasts 3.5 s, and its frames 3.48 s
    (clip,), _ = AVDecoder(path, output="numpy").get_video_clips([(3.49, 3.5), (3.5, 4)])
    assert np.array_equal(frames_of(clip), reference(path).frames[-1:])


def test_timestamps_under_a_millisecond_clock_end_after_the_stored_duration():
    decoder = AVDecoder(numbered("matroska"), output="numpy")
    assert decoder.get_video_clips([(1, 1), (2, 2)], "frames")[1] == [(0.033, 0.066), (0.067, 0.1)]


def test_a_side_not_asked_for_is_empty(video):
    import torch

    data = AVDecoder(io.BytesIO(video)).get_clips(audio_clip_ranges=[(0.5, 1)])
    assert (data.video_clips, data.video_timestamps) == ([], [])
    assert (data.audio_clips[0].shape, data.audio_clips[0].dtype) == ((2, 24_000), torch.float32)
    assert data.audio_timestamps == [(0.5, 1)]


def test_uniform_single_frames(video):
    decoder = AVDecoder(video, output="numpy")
    frames, times = get_single_frames_uniform(decoder, 4, return_timestamps=True)
    assert np.array_equal(frames_of(frames), reference(video).frames[[0, 50, 99, 149]])
    assert times == [0, 50 / 30, 99 / 30, 149 / 30]


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "flv", "avi"])
def test_uniform_sampling_never_comes_up_short(container):
    decoder = AVDecoder(numbered(container), output="numpy")
    assert len(get_single_frames_uniform(decoder, 200, video_out_frame_size=(8, 8))) == 200
    assert decoder.get_video_duration()[0] == pytest.approx(5, abs=0.002)


def test_uniform_clips_longer_than_the_media_start_at_zero(video):
    data = get_clips_uniform(AVDecoder(video, output="numpy"), 9, 3, True, True, (8, 8))
    assert [len(clip) for clip in data.video_clips] == [150] * 3
    assert [start for start, _ in data.audio_timestamps] == [0] * 3


def test_uniform_clips_end_with_the_shorter_stream():
    file = numbered("mov", audio="pcm_s16le", sound=draw_sound(3 * 48_000, 48_000))
    data = get_clips_uniform(AVDecoder(file, output="numpy"), 1, 3, True, True, (8, 8))
    assert data.audio_timestamps == [(0, 1), (1, 2), (2, 3)]
    assert [start for start, _ in data.video_timestamps] == [0, 1, 2]


def test_metadata(video):
    metadata = AVDecoder(video).get_metadata()
    assert metadata == AVMetadata(
        video_duration=5,
        video_num_frames=150,
        video_fps=30,
        video_width=96,
        video_height=64,
        audio_duration=5,
        audio_channels=2,
        audio_sample_rate=48_000,
    )
    assert "audio_num_samples" not in metadata.to_dict()
    assert AVMetadata.from_dict(metadata.to_dict()) == metadata


def test_false_flags_skip_the_work_but_keep_what_the_header_has(video):
    decoder = AVDecoder(video)
    metadata = decoder.get_metadata(True, False, False, False, False)
    assert metadata.to_dict() == {"video_duration": 5, "video_fps": 30}
    assert decoder.num_frames == 150
    assert decoder.stats.packets_decoded == 0


def test_sound_that_cannot_be_decoded_spoils_nothing_else():
    unknown = numbered("matroska", audio="flac").replace(b"A_FLAC", b"A_WHAT")
    decoder = AVDecoder(unknown, output="numpy")
    assert decoder.get_metadata().video_num_frames == 150
    assert decoder.info.audio is None
    assert AVDecoder(unknown, index=decoder.export_index()).num_frames == 150
    with pytest.raises(InvalidMediaError):
        decoder.audio()


@pytest.mark.parametrize(
    ("name", "duration", "count"),
    [
        ("h264_starts_at_10s.mp4", 4, 100),
        ("h264_truncated.mp4", 2.6, 65),
        ("h264_fragmented.mp4", 4, 100),
        ("h264_raw_stream.h264", 4, 100),
        ("wav_plain.wav", None, None),
    ],
)
def test_video_duration(name, duration, count):
    found = AVDecoder(DATA / name).get_video_duration(get_frame_count=True)
    assert found == (pytest.approx(duration, abs=0.1), count)


@pytest.mark.parametrize(
    ("name", "counts"),
    [("h264_aac_live.flv", (1, 1)), ("mp3_cover_art.mp3", (0, 1)), ("opus_pre_skip.opus", (0, 1))],
)
def test_get_frames_goes_by_content(name, counts):
    data = AVDecoder(DATA / name, output="numpy").get_frames(video_decode_audio=True)
    assert (len(data.video_clips), len(data.audio_clips)) == counts


def test_get_frames_gives_none_for_what_is_no_audio_or_video():
    assert AVDecoder(io.BytesIO(b"garbage")).get_frames() is None
    assert AVDecoder(DATA / "gif_uneven_delays.gif").get_frames() is None


def test_errors_that_energons_callers_catch(video):
    decoder, silent = AVDecoder(video), AVDecoder(DATA / "h264_plain.mp4")
    for call, message in (
        (lambda: decoder.get_video_clips([(0, 1)], "ticks"), "video_unit must be"),
        (lambda: decoder.get_video_clips([(2, 1)]), "end before it starts"),
        (lambda: silent.get_audio_samples_per_second(), "no audio stream"),
        (lambda: silent.get_frames(True), "no audio stream"),
    ):
        with pytest.raises(AssertionError, match=message):
            call()
    for call, message in (
        (lambda: decoder.get_video_clips([(math.nan, 1)]), "start must be"),
        (lambda: get_clips_uniform(decoder, 1, 2), "request_video, request_audio or both"),
        (lambda: get_clips_uniform(silent, 1, 2, request_audio=True), "no audio stream"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
