"""Exported indexes and pickles: reuse, staleness, and the formats that users have stored."""

import pickle
import random
import struct
import warnings
import zlib

import numpy as np
import pytest
from support.encoding import encode_video
from support.reference import DATA, reference
from support.releases import IS_FFMPEG_OF_SAMPLES

import avdec
from avdec import AVDecoder
from avdec._base.core import AVCODEC_VERSION

STORED = DATA / "stored"
# One for each way of building an index.
NAMES = ["h264_b_pyramid_aac.mp4", "h264_interlaced_ac3.ts", "xvid_packed_b_frames.avi"]


def assert_exact(decoder, source):
    assert np.array_equal(decoder.frames(layout="NHWC").data, reference(source).frames)
    assert np.array_equal(decoder.frame_seconds, AVDecoder(source).frame_seconds)


def cost_of_counting(decoder):
    _ = decoder.num_frames
    return decoder.stats.bytes_read, decoder.stats.packets_decoded


def cost_of_opening(source):
    decoder = AVDecoder(source)
    decoder.has_video_stream()
    return decoder.stats.bytes_read, 0


@pytest.mark.parametrize("name", NAMES)
def test_export_and_pickle_spare_the_scan(name):
    first = AVDecoder(DATA / name, output="numpy")
    index, pickled = first.export_index(), pickle.dumps(first)
    assert len(pickled) < 4000
    by_content = AVDecoder((DATA / name).read_bytes(), index=index, output="numpy")
    for decoder in by_content, pickle.loads(pickled):
        assert cost_of_counting(decoder) == cost_of_opening(DATA / name)
        assert_exact(decoder, DATA / name)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_index_is_used_by_the_ffmpeg_that_made_it(name):
    path, index = DATA / name, (STORED / f"{name}.index-4").read_bytes()
    decoder = AVDecoder(path, index=index, output="numpy")
    expected = cost_of_opening(path) if IS_FFMPEG_OF_SAMPLES else cost_of_counting(AVDecoder(path))
    assert cost_of_counting(decoder) == expected
    assert_exact(decoder, path)


@pytest.mark.parametrize(("name", "version"), [*((name, 1) for name in NAMES), (NAMES[1], 3)])
def test_an_older_index_is_brought_up_to_date_without_a_scan(name, version):
    path, index = DATA / name, (STORED / f"{name}.index-{version}").read_bytes()
    decoder = AVDecoder(path, index=index, output="numpy")
    cost, fresh_cost = cost_of_counting(decoder), cost_of_counting(AVDecoder(path))
    # A sample table is read and checked anew.
    assert (cost < fresh_cost) == (IS_FFMPEG_OF_SAMPLES and path.suffix != ".mp4")
    assert cost[1] == 0 or not IS_FFMPEG_OF_SAMPLES
    assert_exact(decoder, path)
    assert cost_of_counting(pickle.loads(pickle.dumps(decoder))) == cost_of_opening(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", [(-1, 0), (1, 0), (0, 1)])
def test_the_index_of_another_ffmpeg_is_rebuilt_silently(step):
    path = DATA / NAMES[2]
    index = AVDecoder(path).export_index()
    this, other = (struct.pack("<HH", *np.add(AVCODEC_VERSION, by)) for by in ((0, 0), step))
    foreign = index[:6] + zlib.compress(zlib.decompress(index[6:]).replace(this, other, 1))
    decoder = AVDecoder(path, index=foreign, output="numpy")
    assert cost_of_counting(decoder) == cost_of_counting(AVDecoder(path)) > cost_of_opening(path)
    assert decoder.export_index() == index


def test_index_of_format_2_is_used_while_its_zeros_are_there():
    whole = (DATA / "h264_clock_wraps.ts").read_bytes()
    holed = whole[:18_800] + bytes(3760) + whole[22_560:]
    index = (STORED / "h264_clock_wraps.ts.holed.index-2").read_bytes()
    spared, fresh = AVDecoder(holed, index=index), AVDecoder(holed)
    assert (cost_of_counting(spared) < cost_of_counting(fresh)) == IS_FFMPEG_OF_SAMPLES
    assert spared.num_frames == fresh.num_frames < AVDecoder(whole, index=index).num_frames == 100


def test_a_pickle_of_a_later_format_is_refused():
    decoder = AVDecoder(DATA / NAMES[0])
    with pytest.raises(ValueError, match="format 4 needs a newer avdec"):
        decoder.__setstate__(decoder.__getstate__() | {"version": 4})


def test_pickle_of_format_1_opens():
    decoder, frames, metadata, error = pickle.loads((STORED / "decoder.pickle-1").read_bytes())
    assert (
        cost_of_counting(decoder) < cost_of_counting(AVDecoder(decoder.stream))
    ) == IS_FFMPEG_OF_SAMPLES
    assert np.array_equal(decoder.frames([3], crop=(0, 0, 8, 8)).data, frames.data)
    assert decoder.get_metadata() == metadata
    assert isinstance(error, avdec.DamagedMediaError)
    with pytest.raises(avdec.LimitError):
        decoder.frames(num=1000)


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_index_of_another_file_is_rebuilt(container):
    old, new = encode_video(container, frames=30), encode_video(container, frames=40, gop=7)
    decoder = AVDecoder(new, index=AVDecoder(old).export_index(), output="numpy")
    assert decoder.num_frames == 40  # before a read could show the index to be stale
    assert_exact(decoder, new)


@pytest.mark.parametrize("as_walk", [False, True])
def test_index_is_rebuilt_where_only_the_packets_show_it_to_be_stale(as_walk):
    whole = (DATA / "h264_clock_wraps.ts").read_bytes()
    middle = len(whole) // 188 // 2 * 188
    holed = whole[:middle] + b"\xaa" * (188 * 8) + whole[middle + 188 * 8 :]
    index = AVDecoder(holed).export_index()
    decoder = AVDecoder(whole, index=index, output="numpy", on_damage="previous")
    assert decoder.num_frames < len(reference(whole))
    batches = decoder.iter_frames(5, layout="NHWC") if as_walk else [decoder.frames(layout="NHWC")]
    assert np.array_equal(np.concatenate([part.data for part in batches]), reference(whole).frames)
    assert_exact(decoder, whole)


def test_corrupt_index_is_rebuilt_with_a_warning():
    path = DATA / NAMES[0]
    index = AVDecoder(path).export_index()
    flipped = bytearray(index)
    flipped[len(index) // 2] ^= 1
    newer = index[:4] + b"\x05" + index[5:]
    for bad in b"", index[:-5], flipped, newer, random.Random(0).randbytes(300):
        with pytest.warns(RuntimeWarning, match="index is rebuilt"):
            assert_exact(AVDecoder(path, index=bad, output="numpy"), path)


def test_the_warning_can_be_suppressed():
    path = DATA / NAMES[0]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert AVDecoder(path, suppress_warnings=True, index=b"").num_frames == len(reference(path))
