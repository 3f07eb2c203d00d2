"""`iter_frames` while the file, its index, other threads and other iterators do their worst."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.encoding import encode_video
from support.exactness import TABLE, assert_shows, open_decoder, tier_of
from support.odd_streams import KINDS, with_large_head
from support.reference import DATA, reference

from avdec import DamagedMediaError

PLAIN = DATA / "h264_plain.mp4"


def descriptors():
    return len(os.listdir("/proc/self/fd"))


def spliced_mp4():
    """Its table lists frames that no decoder shows, which only reading them reveals."""
    return with_large_head(KINDS["hevc_broken_link"][0]()).mux("mp4")


@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_that_is_replaced_midway_is_an_error(in_place, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(encode_video())
    os.utime(path, (0, 0))
    decoder = open_decoder(path)
    batches = decoder.iter_frames(4)
    next(batches)
    (other := path if in_place else tmp_path / "b.mp4").write_bytes(encode_video(frames=40))
    other.replace(path)
    with pytest.raises(OSError, match="changed while iter_frames was reading"):
        next(batches)
    assert sum(len(batch.data) for batch in decoder.iter_frames()) == 40


def test_a_correction_that_renumbers_frames_already_given_is_an_error(unchecked_tables):
    decoder = open_decoder(spliced_mp4())
    backwards = range(len(reference(spliced_mp4())) - 1, -1, -1)
    with pytest.raises(DamagedMediaError, match=r"earlier batches may have held.*verify=True"):
        list(decoder.iter_frames(2, indices=backwards))


def test_a_correction_ahead_of_the_frames_given_is_followed(unchecked_tables):
    decoder, truth = open_decoder(spliced_mp4()), reference(spliced_mp4())
    assert decoder.num_frames > len(truth)
    batches = list(decoder.iter_frames(4, layout="NHWC"))
    assert sum(len(batch.data) for batch in batches) == len(truth)
    for number, batch in enumerate(batches):
        assert_shows(batch, range(4 * number, min(4 * number + 4, len(truth))), truth)


def test_verify_gives_the_true_numbers_at_once_whatever_index_it_is_given(unchecked_tables):
    file = spliced_mp4()
    trusting = open_decoder(file)
    assert tier_of(trusting) == TABLE
    for index in None, trusting.export_index():
        decoder = open_decoder(file, verify=True, index=index)
        assert decoder.num_frames == len(reference(file)) and tier_of(decoder) > TABLE
        last = decoder.num_frames - 1
        assert_shows(decoder.frames([last], layout="NHWC"), [last], reference(file))


def test_threads_that_share_an_iterator_get_each_batch_once():
    batches = open_decoder(PLAIN).iter_frames(3, layout="NHWC")
    with ThreadPoolExecutor(4) as pool:
        found = [batch for part in pool.map(list, [batches] * 4) for batch in part]
    found.sort(key=lambda batch: batch.indices[0])
    assert len(found) == 34
    for number, batch in enumerate(found):
        assert_shows(batch, range(3 * number, min(3 * number + 3, 100)), reference(PLAIN))


def test_a_batch_that_fails_is_not_passed_over():
    batches = open_decoder(DATA / "h264_blank_packet.mp4").iter_frames(1, indices=[0, 49, 99])
    assert next(batches).indices.tolist() == [0]
    for _ in range(2):
        with pytest.raises(DamagedMediaError, match="frame 49"):
            next(batches)


@pytest.mark.parametrize("shares_a_decoder", [False, True])
def test_many_iterators_in_step_decode_each_packet_once(shares_a_decoder, pool_of_32):
    decoders = [
        open_decoder(DATA / "h264_single_gop.mp4") for _ in range(1 if shares_a_decoder else 70)
    ]
    walks = [decoders[n % len(decoders)].iter_frames(10, width=8) for n in range(70)]
    before = descriptors()
    assert len(list(zip(*walks, strict=True))) == 20
    assert sum(decoder.stats.packets_decoded for decoder in decoders) == 70 * 200
    assert descriptors() <= before + 32


@pytest.mark.parametrize("closes", [False, True])
def test_iterators_that_are_left_unfinished_give_their_files_back(closes, pool_of_32):
    decoders = [open_decoder(PLAIN) for _ in range(100)]
    before = descriptors()
    walks = [decoder.iter_frames(1) for decoder in decoders]
    assert all(next(walk).valid for walk in walks)
    assert descriptors() > before + 32
    if closes:
        for decoder in decoders:
            decoder.close()
        assert next(walks[0]).indices.tolist() == [1]
    else:
        del walks
    assert descriptors() <= before + 32


@pytest.mark.integration
@pytest.mark.parametrize(("max_open", "most"), [("5", 5), ("", 32 + 128 // 4)])
def test_iterators_stay_within_the_limits_on_open_files(max_open, most):
    script = """
import os, resource, sys, avdec
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
before = len(os.listdir("/proc/self/fd"))
walks = [avdec.AVDecoder(sys.argv[1], output="numpy").iter_frames(1) for _ in range(200)]
batches = [next(walk) for walk in walks]
print(len(os.listdir("/proc/self/fd")) - before)
"""
    environment = os.environ | {"AVDEC_MAX_OPEN": max_open}
    assert (
        int(subprocess.check_output([sys.executable, "-c", script, PLAIN], env=environment)) == most
    )
