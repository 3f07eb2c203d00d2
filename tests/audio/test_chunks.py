"""The chunks of `iter_audio` are slices of the whole sound."""

import numpy as np
import pytest
from support.encoding import encode_video
from support.reference import DATA, SAMPLES
from support.sound import assert_close, encode_audio, open_decoder

import avdec

FILES = [
    "aac_noise_substitution.m4a",
    "h264_interlaced_ac3.ts",
    "mp3_gapless.mp3",
    "opus_pre_skip.opus",
    "flac_unknown_length.flac",
    "wav_24bit_extensible.wav",
]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("overlap", [0, 0.1])
@pytest.mark.parametrize("form", [{}, {"sample_rate": 16_000, "channels": 1}, {"dtype": "native"}])
def test_chunks_equal_the_whole_in_every_bit(name, overlap, form):
    whole = open_decoder(DATA / name).audio(None, **form)
    chunks = list(open_decoder(DATA / name).iter_audio(0.3, overlap=overlap, **form))
    rate, total = whole.sample_rate, whole.data.shape[1]
    length, step = round(0.3 * rate), round((0.3 - overlap) * rate)
    assert len(chunks) > 2
    for number, chunk in enumerate(chunks):
        np.testing.assert_array_equal(chunk.data, whole.data[:, number * step :][:, :length])
        assert chunk.start == pytest.approx(whole.start + number * step / rate)
        assert (chunk.sample_rate, chunk.num_valid) == (rate, chunk.data.shape[1])
    assert (len(chunks) - 2) * step + length < total <= (len(chunks) - 1) * step + length


def test_the_first_chunk_begins_before_the_first_frame():
    decoder = open_decoder(
        encode_video("matroska", audio="flac", milliseconds=range(520, 1720, 40))
    )
    (chunk,) = decoder.iter_audio()
    assert chunk.start == pytest.approx(-0.52)
    np.testing.assert_array_equal(chunk.data, decoder.audio(None).data)


def test_each_packet_is_decoded_once_while_other_files_are_read():
    data = encode_audio("aac", "mp4", seconds=6)
    once, chunked = open_decoder(data), open_decoder(data)
    once.audio(None)
    others = []
    for _ in chunked.iter_audio(0.5, overlap=0.2, sample_rate=16_000):
        others = [avdec.AVDecoder(DATA / "wav_plain.wav") for _ in range(40)]
        assert all(other.has_audio_stream() for other in others)
    assert chunked.stats.packets_decoded <= once.stats.packets_decoded + 2


def test_pad_fills_the_last_chunk():
    chunks = list(open_decoder(SAMPLES / "sync.mp4").iter_audio(1.5, end=4, pad=True))
    assert [(c.data.shape[1], c.num_valid) for c in chunks] == [(72_000, 72_000)] * 2 + [
        (72_000, 48_000)
    ]
    assert not chunks[-1].data[:, 48_000:].any()


@pytest.mark.parametrize(
    "span", [{"start": 0.5, "end": 2}, {"start": 24_000, "end": 96_000, "unit": "samples"}]
)
def test_a_range(span):
    decoder = open_decoder(encode_audio("aac", "mp4"))
    chunks = list(decoder.iter_audio(1, **span))
    assert [chunk.start for chunk in chunks] == [0.5, 1.5]
    assert_close(np.hstack([chunk.data for chunk in chunks]), decoder.audio(**span).data, "aac")
    assert list(decoder.iter_audio(start=100)) == []


def test_chunks_keep_their_times_across_a_gap():
    data = bytearray(encode_audio("libopus", "ogg", seconds=5))
    data[len(data) * 3 // 10] ^= 1  # the page from second 1 to 2 is lost
    decoder = open_decoder(bytes(data))
    closed, padded = (list(decoder.iter_audio(1.25, pad=pad)) for pad in (False, True))
    assert [chunk.start for chunk in closed] == pytest.approx([0, 2.25, 3.5, 4.75])
    assert [chunk.start for chunk in padded] == pytest.approx([0, 1.25, 2.5, 3.75])
    assert sum(chunk.num_valid for chunk in padded) == sum(chunk.num_valid for chunk in closed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seconds": 0}, "seconds must be positive"),
        ({"seconds": 1, "overlap": 1}, "less than seconds"),
        ({"overlap": -1}, "at least 0"),
        ({"seconds": 1e-9}, "less than a sample apart"),
        ({"dtype": "int8"}, "dtype must be"),
    ],
)
def test_a_wrong_argument_is_named_at_once(arguments, message):
    with pytest.raises(ValueError, match=message):
        open_decoder(SAMPLES / "sync.mp4").iter_audio(**arguments)
