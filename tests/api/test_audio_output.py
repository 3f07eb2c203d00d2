"""The type, the channel and the array that samples come out in, and what `info` says of them."""

import numpy as np
import pytest
import torch
from support.encoding import encode_video
from support.sound import encode_audio, open_decoder, reference_samples

import avdec


def float_wav(values):
    sound = np.atleast_2d(np.asarray(values, np.float32))
    return encode_audio("pcm_f32le", "wav", sound=sound)


def noise(channels, length=9001):
    return np.random.default_rng(channels).uniform(-1, 1, (channels, length)).astype(np.float32)


@pytest.fixture(scope="module")
def stereo():
    return encode_audio("flac", "flac", sound=noise(2, 48_000), sample_format="s16")


def test_int16_is_rounded_to_even_and_clipped():
    steps = [0.49, 0.5, 0.51, 1.5, -0.5, -1.5, 32766.5, 32767.5, 32768, -32768, -32769, 1e20, -1e20]
    wanted = [0, 0, 1, 2, 0, -2, 32766, 32767, 32767, -32768, -32768, 32767, -32768]
    values = np.tile(np.array([*steps, np.inf, -np.inf, np.nan]) / 32768, 5)
    got = open_decoder(float_wav(values)).audio(dtype="int16").data
    assert got.dtype == np.int16
    assert got[0].tolist() == [*wanted, 32767, -32768, 0] * 5


@pytest.mark.parametrize("codec", ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f64le"])
@pytest.mark.parametrize("arguments", [{}, {"channels": 1}, {"sample_rate": 16_000}], ids=str)
def test_int16_is_the_float_result_rounded(codec, arguments):
    decoder = open_decoder(encode_audio(codec, "wav", sound=noise(2)))
    wanted = np.rint(decoder.audio(**arguments).data * 32768).clip(-32768, 32767)
    np.testing.assert_array_equal(decoder.audio(dtype=np.int16, **arguments).data, wanted)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_floats_are_rounded_as_torch_rounds_them(dtype):
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 1 << 32, 20_000, np.uint32)
    bits[::3] &= 0xFFFFF000  # ties
    bits[::7] &= 0xFFFF8000
    largest = np.float32([np.inf, 65519, 65520])
    values = np.concatenate([bits.view(np.float32), noise(1)[0] * 1e-4, largest])
    decoder = avdec.AVDecoder(float_wav(values))
    got, wanted = decoder.audio(dtype=dtype).data, decoder.audio().data.to(dtype)
    torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)


def test_types_that_cannot_be_given(stereo):
    with pytest.raises(ValueError, match="NumPy has no bfloat16"):
        open_decoder(stereo).audio(dtype="bfloat16")
    with pytest.raises(ValueError, match="NumPy has no bfloat16"):
        open_decoder(stereo).iter_audio(dtype="bfloat16")
    with pytest.raises(ValueError, match="dtype must be"):
        open_decoder(stereo).audio(dtype=np.float64)


@pytest.mark.parametrize(
    ("codec", "container", "channels"),
    [("pcm_s16le", "wav", 2), ("pcm_s24le", "wav", 6), ("flac", "flac", 2), ("aac", "mp4", 6)],
)
@pytest.mark.parametrize(
    "arguments",
    [{}, {"dtype": "native"}, {"sample_rate": 16_000}, {"sample_rate": 8000, "resampler": "high"}],
    ids=str,
)
def test_a_channel_is_that_row_of_all(codec, container, channels, arguments):
    decoder = open_decoder(encode_audio(codec, container, sound=noise(channels)))
    whole = decoder.audio(0.01, 0.15, **arguments).data
    for channel in range(channels):
        got = decoder.audio(0.01, 0.15, channel=channel, **arguments).data
        np.testing.assert_array_equal(got, whole[[channel]], strict=True)


def test_a_channel_counts_as_mono(stereo):
    decoder = open_decoder(stereo)
    right = decoder.audio().data[[1, 1]]
    np.testing.assert_array_equal(decoder.audio(channel=1, channels=2).data, right)
    np.testing.assert_array_equal(decoder.audio(channel=1, mix="speakers").data, right[:1])
    by_speakers = decoder.audio(channel=1, channels=2, mix="speakers").data
    np.testing.assert_allclose(by_speakers, right * 0.5**0.5, atol=1e-6)


@pytest.mark.parametrize("counts", [(2, 1), (6, 2)], ids=str)
def test_a_channel_of_a_stream_that_changes_its_channels(counts):
    decoder = open_decoder(b"".join(encode_audio("flac", "ogg", sound=noise(n)) for n in counts))
    np.testing.assert_array_equal(decoder.audio(channel=1).data, decoder.audio().data[[1]])


def test_a_channel_of_damaged_sound(stereo):
    damaged = bytearray(stereo)
    damaged[len(damaged) // 2] ^= 0xFF
    decoder = open_decoder(bytes(damaged), on_damage="previous")
    got, whole = decoder.audio(channel=1), decoder.audio()
    assert got.num_valid == whole.num_valid < 48_000
    np.testing.assert_array_equal(got.data, whole.data[[1]])


def test_a_channel_that_the_file_lacks(stereo):
    for method in open_decoder(stereo).audio, open_decoder(stereo).iter_audio:
        with pytest.raises(avdec.NoStreamError, match=r"bytes>: .*no channel 2: .*the audio has 2"):
            method(channel=2)
        with pytest.raises(ValueError, match="channel must be at least 0"):
            method(channel=-1)


VIEWS = {
    "a row of a padded batch": lambda new, n: new((3, 2, n + 7))[1, :, :n],
    "samples first": lambda new, n: new((n, 2)).T,
    "every other sample": lambda new, n: new((2, 2 * n))[:, ::2],
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", [np.float32, np.int16, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("rate", [48_000, 16_000])
def test_out_is_filled_and_nothing_around_it(stereo, view, dtype, rate):
    made = []

    def new(shape):
        made.append((torch if isinstance(dtype, torch.dtype) else np).full(shape, 7, dtype=dtype))
        return made[0]

    decoder, out = avdec.AVDecoder(stereo), VIEWS[view](new, rate // 2)
    arguments = {"sample_rate": rate, "dtype": dtype, "pad": True}
    got = decoder.audio(0.75, 1.25, out=out, **arguments)
    assert got.data is out and got.num_valid == rate // 4
    assert torch.as_tensor(out).equal(decoder.audio(0.75, 1.25, **arguments).data)
    out[...] = 7
    assert (made[0] == 7).all()


def test_out_with_reversed_channels_or_odd_addresses(stereo):
    decoder = open_decoder(stereo)
    unaligned = np.zeros(2 * 48_000 * 4 + 1, np.uint8)[1:].view(np.float32).reshape(2, -1)
    for out in np.zeros((2, 48_000), np.float32)[::-1], unaligned:
        decoder.audio(out=out)
        np.testing.assert_array_equal(out, decoder.audio().data)


def test_out_of_one_sample_or_none(stereo):
    decoder = open_decoder(stereo)
    for length in 0, 1:
        out = np.zeros((length, 2), np.float32).T
        decoder.audio(5, 5 + length, unit="samples", out=out)
        np.testing.assert_array_equal(out, decoder.audio().data[:, 5 : 5 + length])


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((2, 481), np.float32), r"shape \(2, 480\) .* not \(2, 481\)"),
        (np.zeros(480, np.float32), r"shape \(2, 480\) .* not \(480,\)"),
        (np.zeros((2, 480)), "dtype float32, not .* float64"),
        (np.zeros((2, 480), ">f4"), "dtype float32, not .* >f4"),
        (np.broadcast_to(np.float32(0), (2, 480)), "read-only"),
        (torch.zeros(1, 480).expand(2, 480), "share memory"),
        (torch.zeros(2, 480, requires_grad=True), "gradient"),
        ([[0.0] * 480] * 2, "NumPy array or a torch tensor"),
    ],
    ids=["long", "flat", "double", "big-endian", "read-only", "expanded", "gradient", "list"],
)
def test_out_that_does_not_fit(stereo, out, message):
    with pytest.raises((ValueError, TypeError), match=message):
        open_decoder(stereo).audio(0, 0.01, out=out)
    with pytest.raises((ValueError, TypeError), match=message):
        open_decoder(stereo).iter_audio(0.01, out=out)


@pytest.mark.parametrize("pad", [False, True])
def test_each_chunk_overwrites_out(stereo, pad):
    decoder, out = avdec.AVDecoder(stereo), torch.empty(1, 4800, dtype=torch.bfloat16)
    arguments = {"sample_rate": 16_000, "channel": 1, "dtype": "bfloat16", "resampler": "high"}
    chunks = []
    for chunk in decoder.iter_audio(0.3, out=out, pad=pad, **arguments):
        assert chunk.data.data_ptr() == out.data_ptr()
        chunks.append(chunk.data.clone())
    assert torch.cat(chunks, 1).equal(decoder.audio(0, 1.2, pad=pad, **arguments).data)


@pytest.mark.parametrize(
    ("codec", "container"),
    [
        ("libopus", "ogg"),
        ("libopus", "webm"),
        ("libmp3lame", "mp3"),
        ("aac", "mp4"),
        ("flac", "flac"),
    ],
)
def test_info_describes_the_samples(codec, container):
    data = encode_audio(codec, container, seconds=1.01)
    audio, count = open_decoder(data).info.audio, reference_samples(data).shape[1]
    assert (audio.num_samples, audio.duration) == (count, count / 48_000)
    for rate in 48_000, 44_100, 16_000:
        crop = open_decoder(data).audio(audio.duration - 0.5, audio.duration, sample_rate=rate)
        assert crop.num_valid == rate // 2


def test_info_of_an_mp4_reads_little_of_its_sound():
    data = encode_video(frames=250, container="mp4", audio="aac")
    decoder = open_decoder(data, video_stream=False)
    assert decoder.info.audio.num_samples == reference_samples(data).shape[1]
    assert decoder.stats.packets_decoded < 6
