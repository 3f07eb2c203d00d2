"""A request reads and decodes little more than it needs, and an index spares the scan."""

import contextlib
import pickle
import random

import numpy as np
import pytest
from support.corruption import REFUSALS
from support.encoding import encode_video
from support.reference import DATA
from support.sound import (
    LOSSY_TOLERANCE,
    assert_close,
    encode_audio,
    open_decoder,
    reference_samples,
    to_float,
)

from avdec._audio.track import AudioTrack
from avdec._base.core import native

STORED_INDEX = DATA / "audio" / "mp3_gapless.v1.index"


@pytest.mark.parametrize(
    ("codec", "container"),
    [
        ("pcm_s16le", "wav"),
        ("flac", "flac"),
        ("aac", "mp4"),
        ("libopus", "mp4"),
        ("alac", "ipod"),
        ("pcm_s16le", "mov"),
    ],
)
def test_no_scan_where_positions_are_known(codec, container):
    data = encode_audio(codec, container, seconds=30, channels=1, bit_rate=256_000)
    decoder = open_decoder(data)
    assert decoder.get_metadata().audio_duration == pytest.approx(30)
    assert_close(decoder.audio(20, 20.5).data, reference_samples(data)[:, 960_000:984_000], codec)
    assert len(data) / 100 < decoder.stats.bytes_read < len(data) / 5
    assert decoder.stats.packets_decoded < 90
    assert decoder.stats.seeks == 1


def test_audio_of_a_video_leaves_the_pictures_unread():
    noise = np.random.default_rng(0).integers(0, 256, (100, 240, 320, 3), np.uint8)
    data = encode_video(
        codec="mjpeg",
        pixel_format="yuvj420p",
        container="mov",
        frames=noise,
        size=(320, 240),
        audio="aac",
        options={"b": "20M"},
    )
    decoder = open_decoder(data)
    assert decoder.num_frames == 100
    before = decoder.stats.bytes_read
    assert decoder.audio(0, 4).num_valid == 192_000
    assert decoder.stats.bytes_read - before < len(data) / 10


@pytest.mark.parametrize("container", ["mp3", "matroska", "mpegts", "avi"])
def test_pickle_spares_the_scan(container, tmp_path):
    path = tmp_path / "audio"
    path.write_bytes(encode_audio("libmp3lame", container, seconds=40, bit_rate=320_000))
    decoder = open_decoder(path)
    wanted = decoder.audio(30, 30.5).data
    assert decoder.stats.packets_decoded < 60

    copy = pickle.loads(pickle.dumps(decoder))
    assert copy.has_audio_stream()
    before = copy.stats.bytes_read
    np.testing.assert_array_equal(copy.audio(30, 30.5).data, wanted)
    assert copy.stats.bytes_read - before < path.stat().st_size / 8


def test_an_exported_index_spares_the_scan():
    data = encode_audio("libmp3lame", "matroska", seconds=20, bit_rate=320_000)
    plain, indexed = open_decoder(data), open_decoder(data, index=open_decoder(data).export_index())
    for decoder in plain, indexed:
        assert_close(
            decoder.audio(15, 15.5).data, reference_samples(data)[:, 720_000:744_000], "mp3"
        )
    assert indexed.stats.bytes_read < len(data) / 2 < plain.stats.bytes_read


@pytest.mark.parametrize(
    ("codec", "container", "precise"), [("aac", "mp4", True), ("wmav2", "asf", False)]
)
def test_overlapping_reads_from_the_start_decode_each_packet_once(codec, container, precise):
    data = encode_audio(codec, container, seconds=10, sample_rate=32_000, bit_rate=64_000)
    decoder = open_decoder(data)
    decoder.get_metadata(get_audio_num_samples=True)
    indexing = decoder.stats.packets_decoded
    whole = open_decoder(data).audio(sample_rate=16_000).data
    for second in range(9):
        got = decoder.audio(second, second + 2, sample_rate=16_000, precise=precise).data
        np.testing.assert_array_equal(got, whole[:, second * 16_000 : (second + 2) * 16_000])
    assert decoder.stats.packets_decoded - indexing <= 10 * 32_000 / 1024 + 3


class FailingFile:
    """Fails on one read."""

    def __init__(self, data):
        self.data, self.position, self.reads_left = data, 0, None

    def seek(self, offset, whence=0):
        self.position = offset + (0, self.position, len(self.data))[whence]
        return self.position

    def tell(self):
        return self.position

    def read(self, size=-1):
        if self.reads_left is not None:
            self.reads_left -= 1
            if self.reads_left == -1:
                raise OSError("the disk hiccuped")
        part = self.data[self.position :][: None if size < 0 else size]
        self.position += len(part)
        return part


@pytest.mark.parametrize(
    ("codec", "container"), [("flac", "flac"), ("flac", "ogg"), ("alac", "ipod")]
)
@pytest.mark.parametrize("reads_before", [0, 1, 2])
def test_decoder_outlives_a_failed_read(codec, container, reads_before):
    data = encode_audio(codec, container, seconds=10)
    file = FailingFile(data)
    decoder = open_decoder(file)
    assert decoder.has_audio_stream()
    file.reads_left = reads_before
    with pytest.raises(OSError, match="hiccup"):
        decoder.audio()
    np.testing.assert_array_equal(decoder.audio(dtype="native").data, reference_samples(data))


def track_with(path, index):
    limits = native.Limits(*[1 << 26] * 4)
    source = native.Input(path.read_bytes(), 0, None, limits, native.Stats())
    return AudioTrack(native.AudioReader(native.Container(source), 0, index))


def test_stored_index_still_loads():
    path = DATA / "mp3_gapless.mp3"
    index = native.AudioIndex.from_bytes(STORED_INDEX.read_bytes())
    assert index.to_bytes() == STORED_INDEX.read_bytes()
    (whole,), _ = track_with(path, index).energon_whole(lambda: None)
    np.testing.assert_array_equal(whole, reference_samples(path))


def test_corrupt_index_is_refused_or_harmless():
    stored = STORED_INDEX.read_bytes()
    for data in b"", stored[:-1], stored + b"\0", b"\x64" + stored[1:]:
        with pytest.raises(ValueError, match="corrupt"):
            native.AudioIndex.from_bytes(data)

    rng = random.Random(0)
    refused = right = 0
    wanted = to_float(reference_samples(DATA / "mp3_gapless.mp3"))
    for _ in range(200):
        data = bytearray(stored)
        data[rng.randrange(-60, rng.choice([40, len(data)]))] = rng.randrange(256)
        try:
            index = native.AudioIndex.from_bytes(bytes(data))
        except ValueError:
            refused += 1
            continue
        with contextlib.suppress(*REFUSALS):
            track = track_with(DATA / "mp3_gapless.mp3", index)
            clip = track.read_for_clip(3.8, 0.3, sample_rate=None, channels=1, origin=lambda: None)
            first = round(3.8 * clip.sample_rate)
            got, tail = clip.data[0, : clip.num_valid], wanted[:, first:].mean(axis=0)
            right += got.shape == tail.shape and np.allclose(got, tail, atol=LOSSY_TOLERANCE)
    assert refused > 0
    assert right > (200 - refused) / 3  # Many changes touch nothing that this clip needs.
