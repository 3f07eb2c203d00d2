"""A container describes later packets anew: the frames are those of each clip alone, or raise."""

import io
import pickle
import random

import av
import numpy as np
import pytest
from support.encoding import encode_video
from support.exactness import DECODE, open_decoder
from support.fragments import split_head, with_later_description
from support.mp4_boxes import with_second_description
from support.odd_streams import PARAMETER_SETS, av1, h264, hevc, mpeg2, mpeg4, vp9
from support.reference import reference
from support.streams import PERIOD, demux, without_units

from avdec import DamagedMediaError

CMAF = {"movflags": "frag_keyframe+cmaf+frag_discont+skip_trailer"}
LATER = {"first_number": 40}
MATRIX = ",".join(["8"] + ["24"] * 63)


def global_mpeg4(**options):
    """Its headers are in the container alone."""
    return demux(encode_video("mp4", codec="mpeg4", frames=40, options=options))


FOLLOWED = {
    "same": lambda: (h264(), h264(**LATER)),
    "h264": lambda: (h264("cabac=0"), h264("cabac=0", crf=34, **LATER)),
    "h264_entropy_coding": lambda: (h264("cabac=0:bframes=0"), h264(**LATER)),
    "hevc": lambda: (hevc(), hevc("cbqpoffs=8", **LATER)),
    "av1": lambda: (av1(), av1(pixel_format="yuv420p10le", **LATER)),
    "vp9": lambda: (vp9(), vp9(pixel_format="yuv444p", **LATER)),
    "mpeg2": lambda: (mpeg2(), mpeg2(intra_matrix=MATRIX, **LATER)),
    "mpeg4": lambda: (global_mpeg4(), global_mpeg4(mpeg_quant=1)),
}
REFUSED = {
    "h264_then_hevc": lambda: (h264(), hevc(**LATER)),
    "hevc_then_h264": lambda: (hevc(), h264(**LATER)),
    "h264_then_mpeg4": lambda: (h264(), mpeg4(**LATER)),
    "vp9_then_av1": lambda: (vp9(), av1(**LATER)),
    "mpeg4_then_h264": lambda: (mpeg4(), h264(**LATER)),
}


def bare(stream):
    """It keeps its parameter sets only in the container's header."""
    sets = PARAMETER_SETS.get(stream.codec)
    return without_units(stream, sets) if sets else stream


def end_to_end(container, start=0, **options):
    return lambda first, second: (
        first.mux(container, **options) + second.shifted(start).mux(container, **options)
    )


JOINS = {
    "segment": end_to_end("mkv"),
    "live_segment": end_to_end("live_mkv"),
    "segment_that_goes_on": end_to_end("mkv", 40 * PERIOD),
    "moov": end_to_end("fmp4"),
    "moov_with_samples": end_to_end("fmp4_after_moov"),
    "moov_that_goes_on": end_to_end("mp4", 40 * PERIOD, **CMAF),
    "moov_with_index": end_to_end("mp4", movflags="frag_keyframe+dash+global_sidx"),
    "moov_of_another_clock": lambda first, second: (
        first.mux("fmp4") + second.mux("fmp4", video_track_timescale="90000")
    ),
    "description": lambda first, second: with_later_description(
        first.mux("mp4", **CMAF), second.shifted(40 * PERIOD).mux("mp4", **CMAF)
    ),
}


def pictures_of(*streams):
    return np.concatenate([reference(stream.mux("mkv")).frames for stream in streams])


def assert_gives(file, pictures, count=None, **options):
    """The first frames are these, however they are asked for, and any further ones raise."""
    count = count or len(pictures)
    decoder = open_decoder(file, **options)
    assert decoder.num_frames == count
    untouched = pickle.dumps(decoder)
    for frame_index in [count - 1, 40, 39, *random.Random(0).sample(range(count), 5)]:
        for reader in decoder, pickle.loads(untouched):
            if frame_index >= len(pictures):
                with pytest.raises(DamagedMediaError):
                    reader.frames([frame_index])
            else:
                shown = reader.frames([frame_index], layout="NHWC").data[0]
                assert np.array_equal(shown, pictures[frame_index]), frame_index
    whole = open_decoder(file, threads=2, on_damage="previous", **options).frames(layout="NHWC")
    assert whole.valid.tolist() == [at < len(pictures) for at in range(count)]
    assert np.array_equal(whole.data[: len(pictures)], pictures)
    return whole


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize("pair", FOLLOWED)
def test_new_settings_of_the_same_codec_are_followed(pair, join):
    first, second = FOLLOWED[pair]()
    file = JOINS[join](bare(first), bare(second))
    whole = assert_gives(file, pictures_of(first, second))
    np.testing.assert_allclose(whole.seconds, np.arange(80) * PERIOD / 1000, atol=0.081)


@pytest.mark.parametrize("join", ["live_segment", "moov", "description"])
@pytest.mark.parametrize("pair", ["h264", "hevc", "mpeg4"])
def test_a_full_decode_follows_them_too(pair, join):
    first, second = FOLLOWED[pair]()
    file = JOINS[join](bare(first), bare(second))
    assert_gives(file, pictures_of(first, second), lowest_tier=DECODE)


@pytest.mark.parametrize("tier", [None, DECODE])
@pytest.mark.parametrize("join", ["segment", "moov", "description"])
@pytest.mark.parametrize("pair", REFUSED)
def test_frames_of_another_codec_raise(pair, join, tier):
    first, second = REFUSED[pair]()
    assert_gives(JOINS[join](first, second), pictures_of(first), count=80, lowest_tier=tier)


def test_another_codec_in_an_unfragmented_mp4():
    file = with_second_description(
        (h264() + h264(**LATER)).mux("mp4"), hevc().mux("mp4"), range(40, 80)
    )
    assert_gives(file, pictures_of(h264()), count=80)


@pytest.mark.parametrize("codec", ["rawvideo", "ffv1", "msmpeg4"])
def test_another_size_raises_where_only_the_container_states_it(codec):
    first = encode_video("matroska", codec=codec, frames=40)
    second = encode_video("matroska", codec=codec, frames=40, size=(64, 96))
    assert_gives(first + second, reference(first).frames, count=80)


@pytest.mark.parametrize("container", ["mkv", "live_mkv", "fmp4"])
def test_a_return_to_the_first_settings_and_a_file_without_the_stream(container):
    first, second = FOLLOWED["h264"]()
    sound = io.BytesIO()
    muxer = {"format": "mp4", "options": CMAF} if container == "fmp4" else {"format": "matroska"}
    with av.open(sound, "w", **muxer) as output:
        stream = output.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), "f4"), "fltp", "mono")
        frame.sample_rate = 8000
        output.mux([*stream.encode(frame), *stream.encode(None)])
    one, two = (bare(part).mux(container) for part in (first, second))
    assert_gives(one + two + sound.getvalue() + one, pictures_of(first, second, first))


@pytest.mark.parametrize("container", ["mkv", "live_mkv", "fmp4"])
def test_a_recording_that_broke_off_and_began_again(container):
    first, second = FOLLOWED["h264"]()
    head = bare(first).mux(container)
    file = head[: len(head) * 2 // 3] + bare(second).mux(container)
    frames = open_decoder(file, on_damage="previous").frames(layout="NHWC")
    assert np.array_equal(frames.data[-40:], pictures_of(second))
    assert np.array_equal(frames.data[:12], pictures_of(first)[:12])


def test_fragments_whose_time_starts_again():
    first, second = h264(), h264(**LATER)
    file = first.mux("mp4", **CMAF) + split_head(second.mux("mp4", **CMAF))[1]
    assert_gives(file, pictures_of(first, second))


def test_fragments_under_a_header_that_is_cut_are_not_decoded_by_the_one_before():
    first, second = FOLLOWED["h264"]()
    head, fragments = split_head(bare(second).mux("mp4", **CMAF))
    decoder = open_decoder(bare(first).mux("mp4", **CMAF) + head[:30] + fragments)
    assert np.array_equal(decoder.frames(layout="NHWC").data, pictures_of(first))


def test_an_attached_matroska_file_is_no_part_of_the_video():
    memory = io.BytesIO()
    with (
        av.open(io.BytesIO(h264().mux("mkv"))) as source,
        av.open(memory, "w", "matroska") as output,
    ):
        stream = output.add_stream_from_template(source.streams.video[0])
        output.add_attachment("other.mkv", "video/x-matroska", hevc().mux("mkv"))
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            output.mux(packet)
    file = memory.getvalue()[:-20]  # so that its stated length is of no use
    assert np.array_equal(open_decoder(file).frames(layout="NHWC").data, pictures_of(h264()))


@pytest.mark.parametrize("container", ["ts", "mkv"])
def test_a_broken_keyframe_where_time_starts_again_does_not_renumber_earlier_frames(container):
    broken = h264(**LATER).with_data(
        0, lambda data: data[: data.rindex(b"\0\0\1") + 4] + b"\0\0\2" * 20
    )
    file = h264().mux(container) + broken.mux(container)
    frames = open_decoder(file, on_damage="previous").frames(range(36), layout="NHWC")
    assert np.array_equal(frames.data, pictures_of(h264())[:36])
