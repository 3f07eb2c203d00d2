"""What one FLAC copy holds."""

import hashlib
import os
import shutil
import subprocess
import tracemalloc

import numpy as np
import pytest
import soundfile
from support.copies import copier_for, copy_of, opened
from support.encoding import draw_sound, write_video
from support.http_server import serving
from support.reference import DATA
from support.sound import encode_audio, remux

from avdec import DamagedMediaError, InvalidMediaError, NoStreamError
from avdec._catalog.location import Location
from avdec._jobs.layout import Task
from avdec.pack import _sound_copy
from avdec.pack._copy import BadCopyError

pytestmark = pytest.mark.integration

WHOLE = None, None


def wav(folder, sound, subtype="PCM_16", sample_rate=16_000):
    soundfile.write(folder / "a.wav", sound.T, sample_rate, subtype)
    return folder / "a.wav"


def read(path, dtype="float32"):
    """As another decoder finds it, which goes by the length in the head."""
    assert path.suffix == ".flac"
    return soundfile.read(path, dtype=dtype, always_2d=True)[0].T


def assert_rounded(got, wanted, bits=16):
    assert got.shape == wanted.shape
    step = 2.0 ** (1 - bits)
    assert np.abs(got - wanted.clip(-1, 1 - step)).max() <= step / 2


@pytest.mark.parametrize(
    ("subtype", "bits", "channels", "length"),
    [
        ("PCM_16", 16, 1, 1),
        ("PCM_16", 16, 2, 8192),
        ("PCM_16", 16, 8, 140_001),
        ("PCM_24", 24, 2, 9000),
        ("PCM_24", 24, 3, 15),
        ("PCM_U8", 16, 1, 5000),
        ("ULAW", 16, 1, 5000),
    ],
)
def test_a_lossless_source_keeps_its_samples(subtype, bits, channels, length, tmp_path):
    sound = np.random.default_rng(0).integers(-(2**31), 2**31, (channels, length), np.int32)
    sound[0, 0], sound[-1, -1] = 1 - 2**31, 2**31 - 1
    source = wav(tmp_path, sound, subtype, 44_101)
    copy, wanted = copy_of(source, tmp_path), soundfile.read(source, dtype="int32", always_2d=True)
    info = soundfile.info(copy)
    assert (info.subtype, info.frames, info.samplerate) == (f"PCM_{bits}", length, 44_101)
    assert np.array_equal(read(copy, "int32"), wanted[0].T)
    assert np.array_equal(opened(copy).audio().data, opened(source).audio().data)
    stored = wanted[0].view(np.uint8).reshape(-1, 4)[:, 4 - bits // 8 :]
    assert copy.read_bytes()[26:42] == hashlib.md5(stored.tobytes()).digest()


@pytest.mark.skipif(not shutil.which("flac"), reason="needs the flac command")
@pytest.mark.parametrize("name", ["wav_24bit_extensible.wav", "opus_pre_skip.opus"])
def test_the_reference_decoder_accepts_a_copy(name, tmp_path):
    subprocess.run(["flac", "--test", "-sw", copy_of(DATA / name, tmp_path)], check=True)


@pytest.mark.parametrize(
    "name",
    [
        "aac_priming.m4a",
        "mp3_cover_art.mp3",
        "mp3_vbr_no_header.mp3",
        "opus_pre_skip.opus",
        "vorbis_overlap.ogg",
        "flac_unknown_length.flac",
        "faults/opus_bursty_timestamps.webm",
        "faults/mp3_rate_change.mp3",
    ],
)
@pytest.mark.parametrize("cut", [WHOLE, (0.2137, 0.7001), (0.31, None), (None, 0.5), (0.4, 99)])
def test_a_copy_is_what_the_source_gives_for_that_range(name, cut, tmp_path):
    copy = copy_of(DATA / name, tmp_path, cut, audio_sample_rate=22_050, audio_channels=1)
    options = {"sample_rate": 22_050, "channels": 1, "resampler": "high"}
    assert_rounded(read(copy), opened(DATA / name).audio(cut[0] or 0, cut[1], **options).data)
    assert soundfile.info(copy).subtype == "PCM_16"


def test_chunks_leave_no_seam_and_a_deep_source_stays_deep(tmp_path):
    source = wav(tmp_path, 1e-3 * draw_sound(44_100 * 12, 44_100, 8), "PCM_24", 44_100)
    copy = copy_of(source, tmp_path, (0.5, None), audio_sample_rate=32_000)
    wanted = opened(source).audio(0.5, sample_rate=32_000, resampler="high").data
    assert_rounded(read(copy), wanted, bits=24)


@pytest.mark.parametrize("lead", [0.5, -0.5])
@pytest.mark.parametrize("cut", [WHOLE, (0.25, 1.75)])
def test_the_sound_of_a_video_keeps_its_times_through_gaps(lead, cut, tmp_path):
    def delay(kind, seconds):
        return 1.0 if kind == "video" else None if 1 < seconds < 1.5 else 1 + lead

    video = write_video(tmp_path / "plain.mkv", frames=75, audio="pcm_s16le")
    (source := tmp_path / "a.mkv").write_bytes(remux(video, "matroska", delay=delay))
    got = read(copy_of(source, tmp_path, cut, no_video=True))
    wanted = opened(source).audio(cut[0] or min(lead, 0), cut[1], pad=True)
    assert np.array_equal(got, wanted.data) and wanted.num_valid < 0.9 * got.shape[1]


def test_a_whole_copy_keeps_the_samples_whose_times_overlap(tmp_path):
    plain = encode_audio("pcm_s16le", "matroska", seconds=30, sample_rate=8000, channels=1)
    data = remux(plain, "matroska", delay=lambda _, at: -0.12 * (at >= 5) + 2 * (at >= 20))
    (source := tmp_path / "a.mka").write_bytes(data)
    samples, got = opened(plain).audio().data, read(copy_of(source, tmp_path))
    assert opened(source).audio(0, 10).data.tolist() != samples[:, :80_000].tolist()
    assert np.array_equal(got[:, :160_000], samples[:, :160_000])
    assert np.array_equal(got[:, -80_000:], samples[:, -80_000:])


def test_a_videos_copy_is_mixed_too(tmp_path):
    copy = copy_of(DATA / "h264_b_pyramid_aac.mp4", tmp_path, (0, 0.2), audio_channels=3)
    assert (copy.suffix, opened(copy).info.audio.channels) == (".mp4", 3)


def test_overshoot_is_clipped_and_does_not_wrap(tmp_path):
    square = np.sign(np.sin(np.arange(24_000) / 20, dtype=np.float32))[None]
    (source := tmp_path / "a.mp3").write_bytes(encode_audio("libmp3lame", "mp3", sound=square))
    wanted = opened(source).audio().data
    assert wanted.max() > 1.05 and wanted.min() < -1.05
    assert_rounded(read(copy_of(source, tmp_path)), wanted)


def test_floats_get_24_bits_unless_clipping_would_spoil_them(tmp_path):
    sound = draw_sound(16_000, 16_000, 1)
    sound[0, 100] = 1.01
    assert_rounded(read(copy_of(wav(tmp_path, sound, "FLOAT"), tmp_path)), sound, bits=24)
    with pytest.raises(ValueError, match=r"a\.wav peaks at 4.04 times full scale"):
        copy_of(wav(tmp_path, 4 * sound, "FLOAT"), tmp_path)
    sound[0, 100] = np.nan
    with pytest.raises(ValueError, match=r"a\.wav has samples that are .* not a number"):
        copy_of(wav(tmp_path, sound, "FLOAT"), tmp_path)


@pytest.mark.parametrize(
    ("channels", "rate", "cause", "remedy"),
    [
        (9, 8000, "has 9 channels.*--audio_channels", {"audio_channels": 1}),
        (1, 768_000, "has 768000 Hz.*--audio_sample_rate", {"audio_sample_rate": 48_000}),
    ],
)
def test_what_flac_cannot_hold_names_the_setting(channels, rate, cause, remedy, tmp_path):
    source = wav(tmp_path, draw_sound(rate // 10, rate, channels), sample_rate=rate)
    with pytest.raises(ValueError, match=cause):
        copy_of(source, tmp_path)
    assert soundfile.info(copy_of(source, tmp_path, **remedy)).duration == 0.1


@pytest.fixture
def bad(tmp_path):
    folder = tmp_path / "bad"
    folder.mkdir()
    for name in "mp3_truncated.mp3", "h264_plain.mp4", "wav_plain.wav":
        shutil.copy(DATA / name, folder)
    data = bytearray(encode_audio("flac", "flac", seconds=2))
    data[-len(data) // 4] ^= 0xFF
    (folder / "damaged.flac").write_bytes(data)
    (folder / "nothing.wav").touch()
    wav(folder, np.zeros((1, 0)))
    return folder


@pytest.mark.parametrize(
    ("name", "cut", "kind", "cause"),
    [
        ("mp3_truncated.mp3", WHOLE, DamagedMediaError, "is truncated: 40%"),
        ("mp3_truncated.mp3", (1, 3.9), DamagedMediaError, "is truncated"),
        ("damaged.flac", WHOLE, DamagedMediaError, "is damaged"),
        ("h264_plain.mp4", WHOLE, NoStreamError, "no audio stream"),
        ("wav_plain.wav", (60, 70), ValueError, "no sample from 60 s to 70 s"),
        ("wav_plain.wav", (0.1, 0.100001), ValueError, "no sample from 0.1 s"),
        ("a.wav", WHOLE, (ValueError, NoStreamError), "no samples|no audio"),
        ("nothing.wav", WHOLE, InvalidMediaError, "empty"),
    ],
)
def test_a_bad_source_fails_with_its_cause_and_leaves_no_file(name, cut, kind, cause, bad, out):
    with pytest.raises(kind, match=cause) as caught:
        copy_of(bad / name, out, cut, no_video=True)
    assert name in str(caught.value) and "on_damage" not in str(caught.value)
    assert not [path for path in out.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", ["mp3_truncated.mp3", "damaged.flac"])
def test_a_cut_before_the_damage_is_packed(name, bad, out):
    assert soundfile.info(copy_of(bad / name, out, (0.1, 0.5))).duration == 0.4


def test_a_wrong_copy_is_not_kept(tmp_path, monkeypatch):
    write = _sound_copy.write_flac

    def write_short(file, chunks, *others):
        write(file, (chunk[:, :-1] for chunk in chunks), *others)

    monkeypatch.setattr(_sound_copy, "write_flac", write_short)
    with pytest.raises(BadCopyError, match=r"does not have \d+ samples"):
        copy_of(DATA / "wav_plain.wav", tmp_path)
    assert not (tmp_path / "copy.flac").exists()


def test_the_cuts_of_a_source_share_one_scan_and_one_hash_until_it_changes(tmp_path, monkeypatch):
    source, calls = tmp_path / "a.webm", []
    for name in "open", "open_bytes":
        method = getattr(Location, name)
        monkeypatch.setattr(
            Location, name, lambda *a, call=method, **k: calls.append(call) or call(*a, **k)
        )
    copier = copier_for(tmp_path, skip_existing=True)
    tasks = [Task(str(source), str(n), "", "", n / 2, n / 2 + 0.5) for n in range(4)]
    for level in 1, 0.5:
        sound = level * draw_sound(96_000, 48_000, 1)
        (tmp_path / "new").write_bytes(encode_audio("libopus", "webm", sound=sound))
        os.replace(tmp_path / "new", source)
        calls.clear()
        assert all(map(copier.encode, tasks)) and len(calls) == 2
        assert_rounded(read(tmp_path / "3.flac"), opened(source).audio(1.5, 2).data)
    calls.clear()
    assert not any(map(copier_for(tmp_path, skip_existing=True).encode, tasks))
    assert len(calls) == 1


def test_a_remote_sources_cuts_fetch_it_no_more_than_one_does(tmp_path):
    data = encode_audio("libopus", "webm", seconds=8, channels=1)
    with serving(data) as server:
        copier, sent = copier_for(tmp_path), []
        for start in range(8):
            copier.encode(Task(server.url, str(start), "", "", start, start + 1))
            sent.append(server.bytes_sent)
    assert sent[-1] <= sent[0] + len(data)
    assert_rounded(read(tmp_path / "7.flac"), opened(data).audio(7, 8).data)


def test_a_cut_is_planned_again_if_the_count_of_samples_proves_wrong(tmp_path):
    bare = {"container_options": {"write_xing": "0", "id3v2_version": "0"}}
    usual = encode_audio("libmp3lame", "mp3", seconds=4, **bare)
    # Its few packets are half as long, and of a remote file only some are looked at beforehand.
    odd = encode_audio("libmp3lame", "mp3", seconds=0.01, sample_rate=24_000, **bare)
    data = remux(usual + odd + usual + usual, "mp4", delay=lambda kind, seconds: 0)
    with serving(data) as server:
        source = opened(server.url)
        promised = source.info.audio.num_samples
        wanted = source.audio(0.5, resampler="high").data
        assert source.info.audio.num_samples != promised
        assert_rounded(read(copy_of(server.url, tmp_path, (0.5, None))), wanted)


def test_memory_does_not_grow_with_the_length(tmp_path):
    def peak_bytes(seconds):
        source = wav(tmp_path, np.zeros((8, 16_000 * seconds), np.int16))
        tracemalloc.start()
        try:
            copy_of(source, tmp_path)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The longer one has 25 MB more of float samples.
    assert peak_bytes(75) < peak_bytes(25) + 500_000
