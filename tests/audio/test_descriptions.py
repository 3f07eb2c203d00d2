"""A description that the container announces in mid-stream is followed, or is an error."""

import struct

import numpy as np
import pytest
from support.joined_sound import Part, copied, encode_part
from support.sound import audio_packets, open_decoder, read_samples

import avdec

PATH = [b"moov", b"trak", b"mdia", b"minf", b"stbl"]


def boxes(data):
    while data:
        (size,) = struct.unpack_from(">I", data)
        yield data[4:8], data[8:size]
        data = data[size:]


def box(name, content):
    return struct.pack(">I", len(content) + 8) + name + content


def tables_of(data):
    for name in PATH:
        data = dict(boxes(data))[name]
    return dict(boxes(data))


def with_tables(data, tables, path=PATH):
    if not path:
        return b"".join(box(*table) for table in tables.items())
    return b"".join(
        box(name, with_tables(content, tables, path[1:]) if name == path[0] else content)
        for name, content in boxes(data)
    )


def described_each(clips):
    """One chunk and one sample description for each clip."""
    data = copied(clips, "mp4")
    position, chunks, positions = data.index(b"mdat") + 4, b"", b""
    for number, packets in enumerate(map(audio_packets, clips), 1):
        chunks += struct.pack(">III", number, len(packets), number)
        positions += struct.pack(">I", position)
        position += sum(map(len, packets))
    head = struct.pack(">II", 0, len(clips))
    descriptions = b"".join(tables_of(clip)[b"stsd"][8:] for clip in clips)
    changed = {b"stsd": head + descriptions, b"stsc": head + chunks, b"stco": head + positions}
    return with_tables(data, tables_of(data) | changed)


def assert_each_sounds_as_alone(data, clips, packet_samples):
    """Apart from its priming and padding, which the join keeps."""
    first = -packet_samples[0][1]
    for clip, (length, priming) in zip(clips, packet_samples, strict=True):
        wanted = open_decoder(clip).audio(10_000, 14_000, unit="samples", channels=1)
        start = first + priming + 10_000
        for decoder in open_decoder(data), open_decoder(data, verify=True):
            got = decoder.audio(start, start + 4000, unit="samples", channels=1)
            assert got.sample_rate == wanted.sample_rate
            np.testing.assert_allclose(got.data, wanted.data, atol=0.005)
        first += length


@pytest.mark.parametrize(
    ("codec", "second"),
    [
        ("aac", Part(sample_rate=44_100)),
        ("aac", Part(6, 32_000)),
        ("alac", Part(sample_rate=44_100)),
        ("alac", Part(1, sample_format="s32p")),
        ("flac", Part(1, 44_100)),
        ("libopus", Part(6)),
    ],
)
def test_mp4_samples_that_name_another_description(codec, second):
    parts = [Part(), second, Part()]
    clips = [encode_part(codec, "mp4", part, number) for number, part in enumerate(parts)]
    sizes = [(round(part.seconds * part.sample_rate), 0) for part in parts]
    if codec == "aac":
        sizes = [(len(audio_packets(clip)) * 1024, 1024) for clip in clips]
    elif codec == "libopus":  # whose description states its priming
        sizes = [(len(audio_packets(clip)) * 960 - 312, 0) for clip in clips]
    assert_each_sounds_as_alone(described_each(clips), clips, sizes)


@pytest.mark.parametrize("codecs", [("aac", "alac"), ("aac", "ac3")], ids=str)
def test_mp4_track_that_changes_its_codec(codecs):
    data = described_each([encode_part(codec, "mp4", Part()) for codec in codecs])
    with pytest.raises(avdec.DamagedMediaError, match="another sample description"):
        open_decoder(data).audio()


def flv_sound(data, milliseconds):
    """Its tags of sound, that much later."""
    at = 13
    while at < len(data):
        tag = data[at : at + 15 + int.from_bytes(data[at + 1 : at + 4], "big")]
        at += len(tag)
        if tag[0] == 8:
            time = int.from_bytes(tag[4:7], "big") + milliseconds
            yield tag[:4] + time.to_bytes(3, "big") + tag[7:]


def joined_flv(clips):
    tags = (
        tag for number, clip in enumerate(clips[1:], 1) for tag in flv_sound(clip, 640 * number)
    )
    return clips[0] + b"".join(tags)


@pytest.mark.parametrize("second", [Part(sample_rate=44_100), Part(1, 32_000), Part(6)])
def test_flv_with_a_new_sequence_header(second):
    clips = [encode_part("aac", "flv", part, n) for n, part in enumerate([Part(), second, Part()])]
    sizes = [(len(audio_packets(clip)) * 1024, 0) for clip in clips]
    assert_each_sounds_as_alone(joined_flv(clips), clips, sizes)


@pytest.mark.parametrize("second", [Part(2, 22_050), Part(1, 44_100)])
def test_flv_whose_pcm_changes_its_format(second):
    clips = [encode_part("pcm_s16le", "flv", part) for part in (Part(2, 44_100), second)]
    decoder = open_decoder(joined_flv(clips))
    np.testing.assert_array_equal(
        read_samples(decoder, 0, 26_000), read_samples(open_decoder(clips[0]), 0, 26_000)
    )
    with pytest.raises(avdec.DamagedMediaError, match="joined clip"):
        decoder.audio(0.7, 0.8)
