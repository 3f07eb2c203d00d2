"""An index of a file that has changed in its middle since is not believed."""

import io
import os
import pickle

import numpy as np
import pytest
from support.encoding import encode_video
from support.exactness import assert_reads, assert_same_clock, open_decoder
from support.reference import reference

CONTAINERS = ["matroska", "mpegts", "flv"]


def whole_and_partial(container, filler=b"\0"):
    whole = encode_video(container, frames=240, size=(160, 96), audio="aac")
    third = len(whole) // 3
    return whole, whole[:third] + filler * third + whole[2 * third :]


def assert_describes(decoder, whole):
    truth = reference(whole)
    assert_same_clock(decoder, truth)
    assert_reads(decoder, [200], truth)
    sound = [d.audio(300_000, 301_000, unit="samples").data for d in (decoder, open_decoder(whole))]
    assert np.array_equal(*sound)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_download_whose_zeros_have_been_filled_in(container):
    whole, partial = whole_and_partial(container)
    early = open_decoder(partial)
    index = early.export_index()
    assert early.num_frames < 240
    assert_describes(open_decoder(whole, index=index), whole)

    # While the zeros are there, the index spares the scan.
    spared, fresh = open_decoder(partial, index=index), open_decoder(partial)
    assert spared.num_frames == fresh.num_frames
    assert spared.stats.bytes_read < fresh.stats.bytes_read - len(partial) / 3


def test_a_download_of_which_one_more_piece_has_come():
    whole, partial = whole_and_partial("mpegts")
    piece = slice(len(whole) // 2, len(whole) // 2 + 16_384)
    later = partial[: piece.start] + whole[piece] + partial[piece.stop :]
    stale = open_decoder(later, index=open_decoder(partial).export_index())
    assert stale.num_frames == open_decoder(later).num_frames > open_decoder(partial).num_frames


def test_a_file_object_that_was_filled_in_is_indexed_again_when_it_is_reopened():
    whole, partial = whole_and_partial("matroska")
    decoder = open_decoder(file := io.BytesIO(partial))
    assert decoder.num_frames < 240
    decoder.close()
    file.write(whole)
    assert_describes(decoder, whole)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_file_that_was_mended_in_place(container, tmp_path):
    whole, partial = whole_and_partial(container, filler=b"\xaa")
    (path := tmp_path / "video").write_bytes(partial)
    os.utime(path, (0, 0))
    early = open_decoder(path)
    index, pickled = early.export_index(), pickle.dumps(early)
    assert early.num_frames < 240
    path.write_bytes(whole)
    for decoder in early, pickle.loads(pickled), open_decoder(path, index=index):
        assert_describes(decoder, whole)


def test_a_copy_uses_the_index_of_its_original(tmp_path):
    whole, _ = whole_and_partial("matroska")
    for name in "ab":
        (tmp_path / name).write_bytes(whole)
    os.utime(tmp_path / "a", (0, 0))
    decoder = open_decoder(tmp_path / "b", index=open_decoder(tmp_path / "a").export_index())
    assert decoder.num_frames == 240
    assert decoder.stats.bytes_read < len(whole) / 2
