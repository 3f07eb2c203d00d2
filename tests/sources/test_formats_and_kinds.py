"""Formats that little gives away, and sources that hold a file in another form."""

import base64
import io
import pickle
from urllib.parse import quote_from_bytes

import av
import numpy as np
import pytest
import torch
from support.exactness import assert_reads, open_decoder
from support.reference import DATA, reference
from support.sound import encode_audio, reference_samples

from avdec import InvalidMediaError

PLAIN = DATA / "h264_plain.mp4"


def assert_samples(decoder, wanted):
    assert wanted.size
    assert np.array_equal(decoder.audio(dtype="native", precise=True).data, wanted)


def test_raw_gsm():
    assert_samples(
        open_decoder(DATA / "faults" / "raw.gsm"), reference_samples(DATA / "faults" / "raw.gsm")
    )


@pytest.mark.parametrize(
    ("codec", "muxer", "name"), [("g722", "g722", "call.G722"), ("pcm_s16le", "s16le", "call.sln")]
)
def test_a_format_without_a_header_is_told_by_its_suffix(codec, muxer, name, tmp_path):
    content = encode_audio(codec, muxer, sample_rate=16_000, channels=1, seconds=1)
    (path := tmp_path / name).write_bytes(content)
    with av.open(str(path)) as container:
        wanted = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    assert_samples(open_decoder(path), wanted)
    named = io.BytesIO(content)
    named.name = name
    assert_samples(pickle.loads(pickle.dumps(open_decoder(named))), wanted)


@pytest.mark.parametrize("muxer", ["wav", "au"])
def test_content_outranks_such_a_suffix(muxer, tmp_path):
    content = encode_audio("pcm_mulaw", muxer, sample_rate=8000, channels=1)
    (tmp_path / "call.g722").write_bytes(content)
    assert_samples(open_decoder(tmp_path / "call.g722"), reference_samples(content))


@pytest.mark.parametrize("tag_bytes", [600_000, 1_048_000, 3_000_000])
@pytest.mark.parametrize(
    ("codec", "muxer"),
    [("aac", "adts"), ("flac", "flac"), ("ac3", "ac3"), ("eac3", "eac3"), ("libmp3lame", "mp3")],
)
def test_sound_behind_a_long_id3_tag(codec, muxer, tag_bytes):
    options = {"id3v2_version": "0"} if muxer == "mp3" else {}
    content = encode_audio(codec, muxer, seconds=1, container_options=options)
    size = bytes(tag_bytes >> shift & 127 for shift in (21, 14, 7, 0))
    tagged = b"ID3\3\0\0" + size + bytes(tag_bytes) + content
    assert_samples(open_decoder(tagged), reference_samples(content))


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: "data:video/mp4;base64," + base64.b64encode(data).decode(),
        lambda data: "data:;BASE64," + base64.urlsafe_b64encode(data).decode().rstrip("="),
        lambda data: "data:video/mp4;codecs=avc1,mp4a;base64," + base64.encodebytes(data).decode(),
        lambda data: "data:video/mp4," + quote_from_bytes(data),
        lambda data: torch.tensor(list(data), dtype=torch.uint8),
        lambda data: torch.tensor(list(data), dtype=torch.uint8).repeat_interleave(2)[::2],
    ],
    ids=["base64", "unpadded", "as browsers write it", "percent", "tensor", "strided tensor"],
)
def test_data_urls_and_tensors(encode):
    decoder = open_decoder(encode(PLAIN.read_bytes()))
    assert repr(decoder) == f"AVDecoder('<{PLAIN.stat().st_size} bytes>')"
    for each in decoder, pickle.loads(pickle.dumps(decoder)):
        assert_reads(each, [99, 7], reference(PLAIN))


def test_a_file_may_be_named_like_a_data_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data:a,b.mp4").write_bytes(PLAIN.read_bytes())
    assert open_decoder("data:a,b.mp4").num_frames == 100


def test_what_holds_no_file_is_refused():
    with pytest.raises(InvalidMediaError, match="not valid base64"):
        open_decoder("data:video/mp4;base64,A")
    for tensor in torch.zeros(8), torch.zeros(2, 3, 4, 4, dtype=torch.uint8):
        with pytest.raises(TypeError, match="one row of uint8"):
            open_decoder(tensor)
