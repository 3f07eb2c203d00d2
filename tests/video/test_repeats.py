"""Frames that repeat a number or a picture, and requests that repeat a frame."""

import signal
import struct
from dataclasses import replace

import numpy as np
import pytest
from support.encoding import encode_video
from support.exactness import SCAN, assert_exact, open_decoder, tier_of
from support.h264_writer import group, write_h264
from support.odd_streams import av1, h264, hevc, mpeg2, mpeg4, vp8, vp9
from support.reference import DATA, reference
from support.streams import encoded, stored

import avdec

FAULTS = DATA / "faults"


@pytest.mark.parametrize("name", ["h264_nonref_repeats_frame_num.mp4", "fraps_repeats.avi"])
def test_repeats_need_no_full_decode(name):
    assert_exact(FAULTS / name)
    assert tier_of(open_decoder(FAULTS / name)) <= SCAN


@pytest.mark.parametrize("container", ["mp4", "mkv", "ts", "raw"])
@pytest.mark.parametrize("fields", [("",), ("tb", "")])
@pytest.mark.parametrize("pattern", ["BBPBBPBBP", "BPBPPBP"])
@pytest.mark.parametrize("numbering", ["repeats", "counts"])
def test_h264_that_misnumbers_its_b_frames(numbering, pattern, fields, container):
    assert_exact(write_h264(group(pattern, fields) * 3, numbering=numbering).mux(container))


@pytest.mark.parametrize("packet_index", [15, 16])
@pytest.mark.parametrize("make", [h264, hevc, av1, vp8, vp9, mpeg2, mpeg4])
def test_a_packet_that_comes_twice(make, packet_index):
    stream = make()
    packet = stream.packets[packet_index]
    again = replace(packet, pts=packet.pts + 1, dts=packet.dts + 1)
    packets = (*stream.packets[: packet_index + 1], again, *stream.packets[packet_index + 1 :])
    assert_exact(replace(stream, packets=packets).mux("mkv"))


def test_a_lost_reference_still_shows_where_b_frames_repeat_its_number():
    stream = write_h264(group("BBPBBPBBP") * 2, numbering="repeats")
    file = stream.with_data(4, lambda data: data[:5] + bytes(1) + b"\1").mux("avi")
    frames = open_decoder(file, on_damage="previous").frames(layout="NHWC")
    assert not frames.valid[4:10].any()
    assert np.array_equal(frames.data[10:], reference(stream.mux("mkv")).frames[10:])


@pytest.mark.parametrize("repeat", [struct.pack("<I", 0x8000_0001), struct.pack("<II", 5, 0)])
@pytest.mark.parametrize("places", [{0, 1}, {5, 6, 7}, {11}])
def test_fraps_repeats_anywhere(places, repeat):
    stream = stored("faults/fraps_repeats.avi")
    picture = stream.packets[0].data[:8]
    size = len(stream.packets[0].data) - len(picture)
    stream = stream.changed(
        data=lambda at, _: repeat if at in places else picture + bytes([20 * at]) * size,
        pts=lambda at, _: 40 * at,
        dts=lambda at, _: 40 * at,
    )
    file = stream.mux("avi")
    assert len(reference(file)) == 12 - len(places)
    assert_exact(file)


@pytest.mark.parametrize("container", ["avi", "mov", "mkv"])
def test_a_placeholder_for_a_dropped_jpeg_is_no_frame(container):
    stream = encoded("mjpeg", frames=12, pixel_format="yuvj420p")
    file = stream.with_data(9, lambda _: b"\xff\xd8\xff\xd9").mux(container)
    assert len(reference(file)) == 11
    assert_exact(file)


@pytest.fixture
def outputs(monkeypatch):
    """The arrays that requests fill. Pages that stay black take no memory."""
    made = []

    def black_pixels(size):
        made.append(np.zeros(size, np.uint8).reshape(-1, 480, 640, 3))
        return made[-1].reshape(-1)

    monkeypatch.setattr("avdec._video.pixel_array.empty_pixels", black_pixels)
    return made


def ask_for_many_repeats(**options):
    file = encode_video(size=(640, 480), frames=2, gop=1)
    open_decoder(file, **options).frames([0] + [1] * 4000)


def written_share(outputs):
    return sum(pixels[:, 240, 320].any(axis=1).mean() for pixels in outputs)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_timeout_ends_the_copying_of_repeats(outputs, threads):
    with pytest.raises(avdec.DecodeTimeout):
        ask_for_many_repeats(threads=threads, timeout=0.1)
    assert written_share(outputs) < 0.9


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_ends_the_copying_of_repeats(outputs, threads):
    def interrupt_once_writing(*_):
        if written_share(outputs) > 0:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGPROF, interrupt_once_writing)
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            ask_for_many_repeats(threads=threads)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert written_share(outputs) < 0.9
