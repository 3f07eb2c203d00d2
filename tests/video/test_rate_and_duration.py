"""The frame rate and the duration are those of the frames, whatever the header says."""

import struct
from fractions import Fraction

import pytest
from support.encoding import encode_video
from support.exactness import open_decoder

# A second of motion, and then a still screen that is recorded once a second.
SCREEN_MILLISECONDS = [*range(0, 1000, 40), *range(1000, 20_001, 1000)]


def assert_reported(file, fps, duration):
    video, metadata = open_decoder(file).info.video, open_decoder(file).get_metadata()
    rates = [video.fps, metadata.video_fps, open_decoder(file).get_video_fps()]
    durations = [
        video.duration,
        metadata.video_duration,
        open_decoder(file).get_video_duration()[0],
    ]
    assert (rates, durations) == ([fps] * 3, [duration] * 3)


@pytest.mark.parametrize("b_frames", [0, 3])
@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "flv"])
def test_a_screen_recording(container, b_frames):
    file = encode_video(container, frames=45, milliseconds=SCREEN_MILLISECONDS, b_frames=b_frames)
    frames = open_decoder(file).frames()
    end = frames.seconds[-1] + frames.durations[-1]
    assert 20 < end <= 21
    assert_reported(file, pytest.approx(45 / end, rel=0.01), pytest.approx(end, rel=0.01))
    assert open_decoder(file).info.video.duration > 20


@pytest.mark.parametrize("frames", [2, 30, 400])
@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_a_steady_rate_is_exact_though_the_timestamps_are_rounded(container, frames):
    file = encode_video(container, frames=frames, rate=Fraction(30_000, 1001), size=(32, 32))
    assert_reported(file, 30_000 / 1001, pytest.approx(frames * 1001 / 30_000, abs=0.002))


def test_a_camera_that_drops_a_frame_in_fifty():
    milliseconds = [40 * number for number in range(200) if number % 50 != 25]
    video = open_decoder(encode_video("matroska", frames=196, milliseconds=milliseconds)).info.video
    assert (video.fps, video.header_fps) == (pytest.approx(24.5, abs=0.01), 25)


def test_a_duration_far_beyond_the_last_frame():
    file = encode_video("avi", b_frames=0)
    length_at = file.index(b"strh") + 40
    file = file[:length_at] + struct.pack("<I", 3000) + file[length_at + 4 :]
    assert_reported(file, 25, pytest.approx(1.2))
