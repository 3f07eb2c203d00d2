"""A long MP4's tables are read without FFmpeg. They must say what FFmpeg's would."""

import io
import struct

import av
import numpy as np
import pytest
from support.encoding import encode_video
from support.exactness import SCAN, TABLE, assert_reads, open_decoder, tier_of
from support.reference import reference
from support.sound import reference_samples

COUNT = 4200


def long_video(container="mp4", count=COUNT, **arguments):
    pictures = [np.full((16, 16, 3), (n % 251, n % 199, n % 97), np.uint8) for n in range(count)]
    settings = {"size": (16, 16), "gop": 50, "b_frames": 3, "rate": 100} | arguments
    return encode_video(container, frames=pictures, **settings)


def edited(shorter_ms=0, later_ticks=0):
    content = bytearray(long_video())
    at = content.rindex(b"elst") + 12
    duration, start = struct.unpack_from(">II", content, at)
    struct.pack_into(">II", content, at, duration - shorter_ms, start + later_ticks)
    return bytes(content)


FILES = {
    "b_frames": long_video,
    "whole_batches": lambda: long_video(count=17 * 256),
    "one_past_a_batch": lambda: long_video(count=17 * 256 + 1),
    "no_b_frames_mov": lambda: long_video("mov", b_frames=0),
    "open_gop": lambda: long_video(params="open-gop=1"),
    "with_sound": lambda: long_video(audio="aac", sample_rate=8000),
    "variable_rate": lambda: long_video(milliseconds=np.cumsum(np.arange(COUNT) % 7 + 5) - 5),
    "late_start": lambda: long_video(milliseconds=range(500, 500 + 10 * COUNT, 10)),
    "no_edit": lambda: long_video(container_options={"use_editlist": "0"}),
    "negative_offsets": lambda: long_video(container_options={"movflags": "negative_cts_offsets"}),
    "all_keyframes": lambda: long_video(gop=1, b_frames=0),
    "edit_longer": lambda: edited(shorter_ms=-3000),
    "edit_ends_within_the_last_frame": lambda: edited(shorter_ms=4),
    "edit_cuts_the_end": lambda: edited(shorter_ms=1234),
    "edit_cuts_the_start": lambda: edited(shorter_ms=1000, later_ticks=9000),
    "scanned": lambda: long_video(codec="mpeg4", b_frames=2),
}


@pytest.mark.parametrize("name", FILES)
def test_long_track(name):
    file = FILES[name]()
    truth, decoder = reference(file), open_decoder(file)
    assert decoder.num_frames == len(truth)
    assert np.allclose(decoder.frame_seconds, truth.seconds)
    assert_reads(decoder, [len(truth) - 1, 0, 49, 50, 2048, 3333], truth)
    assert tier_of(decoder) == (SCAN if name == "scanned" else TABLE)

    with av.open(io.BytesIO(file)) as container:
        stream = container.streams.video[0]
        assert decoder.get_video_fps() == float(stream.average_rate)
        assert decoder.get_video_duration()[0] == pytest.approx(stream.duration * stream.time_base)
        shown = sorted(
            (p.pts, p.is_keyframe) for p in container.demux(stream) if p.size and not p.is_discard
        )
        assert decoder.info.start_seconds == pytest.approx(shown[0][0] * stream.time_base)
    assert decoder.keyframes.tolist() == [at for at, (_, is_key) in enumerate(shown) if is_key]
    if name == "with_sound":
        for reader in decoder, open_decoder(file):
            assert np.array_equal(reader.get_audio().audio_clips[0], reference_samples(file))
