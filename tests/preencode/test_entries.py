"""What an entry holds, how it is read back, and when it counts as up to date."""

import json
import os
import shutil
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import torch
from support.cache import ENTRY_FILES, STORED, read_failures
from support.encoding import draw_sound, encode_video, read_frame_number, side_by_side, write_video

from avdec import AVDecError, AVDecoder, preencode
from avdec._jobs import fingerprint
from avdec._jobs.layout import Task
from avdec._qwen.video import _average_fps
from avdec.preencode._encoder import Encoder
from avdec.preencode._settings import Settings
from avdec.preencode._tensor_file import write_tensor


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "a.mkv"
    sound = draw_sound(4 * 16_000, 16_000, 2)
    return write_video(path, frames=100, audio="flac", sound=sound, sample_rate=16_000)


@pytest.fixture
def source(original, tmp_path):
    return shutil.copy(original, tmp_path / "a.mkv")


@pytest.fixture
def encode(source, tmp_path):
    """Encodes into tmp_path / "a" in this process, and says whether that was needed."""

    def encode(path=source, video_start=None, video_end=None, **settings):
        encoder = Encoder(str(tmp_path.resolve()), Settings(**settings), skip_existing=True)
        return encoder.encode(Task(str(path), "a", "", "", video_start, video_end)) is not None

    return encode


def numbers(video):
    return [read_frame_number(frame) for frame in video.permute(0, 2, 3, 1).numpy()]


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_torch_reads_the_tensor_file(tmp_path, dtype, mmap):
    array = np.random.default_rng(0).integers(0, 256, (2, 211, 300, 3), np.uint8)
    metadata = {"fps": 29.97, "frames_indices": [0, 70_000, 2**40], "video_backend": "avdec"}
    with open(tmp_path / "t.pt", "wb") as file:
        write_tensor(file, array, dtype, (0, 3, 1, 2), metadata)
    [(tensor, read)] = torch.load(str(tmp_path / "t.pt"), weights_only=True, mmap=mmap)
    expected = torch.from_numpy(array).permute(0, 3, 1, 2).to(getattr(torch, dtype))
    torch.testing.assert_close(tensor, expected, rtol=0, atol=0, check_stride=True)
    assert read == metadata
    assert tensor.data_ptr() % 64 == 0


def test_the_default_entry(encode, source, tmp_path):
    encode()
    assert sorted(os.listdir(tmp_path / "a")) == ENTRY_FILES
    [video] = torch.load(tmp_path / "a/video_inputs.pt")
    assert (video.shape, video.dtype) == ((8, 3, 112, 140), torch.float32)
    assert video.is_contiguous(memory_format=torch.channels_last)
    kwargs = (tmp_path / "a/video_kwargs.json").read_text()
    assert kwargs == '{"do_sample_frames": false, "fps": [2.0]}'

    entry = preencode.load(tmp_path / "a")
    assert torch.equal(entry.video, video)
    assert entry.indices == numbers(video) == [0, 14, 28, 42, 57, 71, 85, 99]
    assert entry.seconds == pytest.approx([index / 25 for index in entry.indices])
    assert (entry.metadata["total_num_frames"], entry.audio, entry.settings["fps"]) == (
        100,
        None,
        2,
    )
    assert entry.source["size_bytes"] == os.path.getsize(source)

    encode(dtype="uint8")
    small = preencode.load(tmp_path / "a", mmap=True).video
    assert small.dtype == torch.uint8 and torch.equal(small.float(), video)


@pytest.mark.parametrize(
    ("options", "indices"),
    [
        ({"nframes": 4}, [0, 33, 66, 99]),
        ({"max_frames": 2}, [0, 99]),
        ({"video_start": 1.0, "video_end": 2.0}, [25, 33, 42, 50]),
    ],
)
def test_the_side_file_names_the_frames_that_were_stored(encode, tmp_path, options, indices):
    encode(return_video_metadata=True, **options)
    entry = preencode.load(tmp_path / "a")
    assert entry.indices == entry.metadata["frames_indices"] == numbers(entry.video)
    assert entry.seconds == pytest.approx([index / 25 for index in entry.indices])
    assert entry.indices == indices
    assert entry.metadata["total_num_frames"] == indices[-1] - indices[0] + 1


def test_tolerance_moves_frames_to_keyframes_and_says_so(encode, tmp_path):
    encode(return_video_metadata=True, nframes=4, tolerance=0.3)
    entry = preencode.load(tmp_path / "a")
    assert entry.indices == entry.metadata["frames_indices"] == numbers(entry.video)
    assert all(index % 12 == 0 for index in entry.indices)
    assert entry.seconds == pytest.approx(np.divide([0, 33, 66, 99], 25), abs=0.3)


def test_times_are_true_where_the_rate_varies(encode, tmp_path):
    milliseconds = [*range(0, 200, 20), *range(200, 1200, 100)]
    encode(write_video(tmp_path / "v.mp4", frames=20, milliseconds=milliseconds))
    entry = preencode.load(tmp_path / "a")
    assert entry.seconds == pytest.approx([milliseconds[n] / 1000 for n in numbers(entry.video)])


def test_a_header_that_is_far_off_does_not_set_the_rate(encode, tmp_path):
    milliseconds = range(0, 6000, 100)
    path = write_video(tmp_path / "v.mkv", frames=60, rate=500, milliseconds=milliseconds)
    assert AVDecoder(path).info.video.header_fps == 500
    encode(path)
    entry = preencode.load(tmp_path / "a")
    assert len(entry.video) == 10
    assert entry.metadata["fps"] == pytest.approx(10, rel=0.02)


def test_a_misleading_duration_alone_does_not_change_the_rate():
    milliseconds = [40 * number + 5 * (number % 2) for number in range(50)]
    decoder = AVDecoder(encode_video("matroska", frames=50, milliseconds=milliseconds))
    assert _average_fps(decoder, duration=9.0) == 25


def test_the_best_stream_is_taken(encode, source, tmp_path):
    parts = [encode_video(frames=10), encode_video(frames=10, first_number=50)]
    source.write_bytes(side_by_side(parts, best=1))
    encode(nframes=2)
    assert numbers(preencode.load(tmp_path / "a").video) == [50, 59]


def test_short_sound_is_padded_and_counted_in_the_estimate(encode, tmp_path):
    sound = draw_sound(8000, 8000)
    path = write_video(tmp_path / "v.mkv", frames=50, audio="flac", sound=sound, sample_rate=8000)
    encoder = Encoder(str(tmp_path.resolve()), Settings(audio_sample_rate=8000), False)
    encode(path, audio_sample_rate=8000)
    entry = preencode.load(tmp_path / "a")
    assert (entry.audio.data.shape, entry.audio.num_valid) == ((1, 16_000), 8000)
    forecast = encoder.measure(Task(str(path), "a"))
    assert forecast.size_bytes == entry.video.nbytes + entry.audio.data.nbytes


def test_sound_that_cannot_be_decoded_matters_only_if_it_is_asked_for(encode, source):
    source.write_bytes(source.read_bytes().replace(b"A_FLAC", b"A_WHAT"))
    assert encode()
    with pytest.raises(AVDecError):
        encode(audio_sample_rate=8000)


def test_audio_covers_the_range_of_the_frames(encode, source, tmp_path):
    encode(video_start=1.0, video_end=2.0, audio_sample_rate=16_000)
    audio = preencode.load(tmp_path / "a").audio
    assert (audio.sample_rate, audio.start, audio.num_valid) == (16_000, 1.0, 16_640)
    expected = draw_sound(4 * 16_000, 16_000, 2).mean(axis=0, keepdims=True)[:, 16_000:32_640]
    np.testing.assert_allclose(audio.data, expected, atol=1e-4)

    encode(audio_sample_rate=8_000)
    whole = AVDecoder(source).audio(sample_rate=8_000, channels=1).data
    assert torch.equal(preencode.load(tmp_path / "a").audio.data, whole)
    os.remove(tmp_path / "a/audio_inputs.pt")
    assert encode(audio_sample_rate=8_000)

    silent = write_video(tmp_path / "silent.mp4")
    assert encode(silent, audio_sample_rate=8_000)
    assert sorted(os.listdir(tmp_path / "a")) == ENTRY_FILES
    assert not encode(silent, audio_sample_rate=8_000)


@pytest.mark.parametrize(
    "change",
    [
        {"fps": 1},
        {"nframes": 8},
        {"max_frames": 6},
        {"max_pix_size": 3000},
        {"min_pix_size": 4},
        {"image_patch_size": 16},
        {"return_video_metadata": True},
        {"dtype": "uint8"},
        {"tolerance": 0.1},
        {"audio_sample_rate": 8000},
        {"video_end": 3.0},
    ],
    ids=str,
)
def test_changed_settings_redo_an_entry(encode, change):
    assert encode()
    assert not encode(fps=np.int64(2), max_frames=768)
    assert encode(**change)
    assert not encode(**change)


def test_a_changed_source_redoes_an_entry_and_a_copy_does_not(encode, source, tmp_path):
    assert encode()
    assert not encode(shutil.copy(source, tmp_path / "moved.mkv"))
    before = source.stat()
    source.write_bytes(source.read_bytes().replace(b"x264 - core", b"x264 + core"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert encode()


def test_a_large_source_is_judged_by_size_and_time(encode, source, monkeypatch):
    monkeypatch.setattr(fingerprint, "_MAX_HASHED_BYTES", 10)
    assert encode()
    assert not encode()
    os.utime(source, (0, 0))
    assert encode()
    source.write_bytes(source.read_bytes() + bytes(8))
    os.utime(source, (0, 0))
    assert encode()


@pytest.mark.parametrize("name", ENTRY_FILES)
def test_a_cut_file_is_refused_and_redone(encode, tmp_path, name):
    encode()
    path = tmp_path / "a" / name
    os.truncate(path, path.stat().st_size // 2)
    for output in "torch", "numpy":
        with pytest.raises(ValueError, match=f"{name} is damaged"):
            preencode.load(tmp_path / "a", output=output)
    assert encode()


@pytest.mark.parametrize(
    ("item", "message"),
    [(torch.ones(2, 3, 28, 28), "does not have the shape"), (Fraction(1, 2), "Weights only")],
    ids=["other shape", "any class"],
)
def test_a_tensor_file_that_holds_something_else_is_refused(encode, tmp_path, item, message):
    encode()
    torch.save([item], tmp_path / "a/video_inputs.pt")
    with pytest.raises(ValueError, match=message):
        preencode.load(tmp_path / "a")


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("settings", [{}, {"dtype": "uint8"}, {"format": "mp4"}])
def test_numpy_output_has_the_values_of_the_tensors(encode, tmp_path, settings, mmap):
    encode(audio_sample_rate=16_000, **settings)
    tensors = preencode.load(tmp_path / "a")
    arrays = preencode.load(tmp_path / "a", mmap=mmap, output="numpy")
    for array, tensor in (arrays.video, tensors.video), (arrays.audio.data, tensors.audio.data):
        assert isinstance(array, np.ndarray)
        np.testing.assert_array_equal(array, tensor.numpy(), strict=True)


def test_numpy_output_reads_torchs_own_files_and_runs_no_code(encode, tmp_path):
    encode()
    (tmp_path / "a/avdec_entry.json").unlink()
    view = torch.rand(3, 5, 6, 4)[1:, 2:].permute(0, 1, 3, 2)
    torch.save([view], tmp_path / "a/video_inputs.pt")
    assert np.array_equal(preencode.load(tmp_path / "a", output="numpy").video, view.numpy())
    torch.save([Fraction(1, 2)], tmp_path / "a/video_inputs.pt")
    with pytest.raises(ValueError, match=r"it holds a fractions\.Fraction"):
        preencode.load(tmp_path / "a", output="numpy")


def test_entries_of_the_old_script(encode, tmp_path):
    folder = tmp_path / "a"
    folder.mkdir()
    with pytest.raises(FileNotFoundError, match="not a cache entry"):
        preencode.load(folder)

    def write_as_the_script_does(with_kwargs=True):
        shutil.rmtree(folder)
        folder.mkdir()
        torch.save([torch.ones(4, 3, 28, 28)], folder / "video_inputs.pt")
        if with_kwargs:
            (folder / "video_kwargs.json").write_text('{"do_sample_frames": false, "fps": [1.9]}')

    write_as_the_script_does()
    assert not encode()
    entry = preencode.load(folder)
    assert (entry.video.shape, entry.kwargs["fps"], entry.indices) == ((4, 3, 28, 28), [1.9], None)
    assert encode(dtype="uint8")
    write_as_the_script_does()
    assert encode(video_end=2.0)
    write_as_the_script_does(with_kwargs=False)
    assert encode()
    write_as_the_script_does()
    os.truncate(folder / "video_inputs.pt", 20_000)
    assert encode()


def test_a_stored_cache_of_version_1(tmp_path):
    entry = preencode.load(STORED / "clip")
    assert entry.indices == numbers(entry.video) == [0, 9]
    assert (entry.seconds, entry.kwargs) == ([0.0, 0.36], {"do_sample_frames": False, "fps": [5.0]})
    assert (entry.audio.data.shape, entry.audio.sample_rate) == ((1, 400), 1000)
    settings = Settings(
        nframes=2, min_pix_size=4, max_pix_size=6, dtype="uint8", audio_sample_rate=1000
    )
    assert (
        Encoder(str(STORED), settings, True).measure(Task(str(STORED / "clip.mp4"), "clip")) is None
    )
    [failure] = read_failures(str(STORED / "failures.csv"))
    assert (failure.task.entry, failure.cause) == ("-empty", "InvalidMediaError")

    newer = shutil.copytree(STORED / "clip", tmp_path / "clip")
    (newer / "avdec_entry.json").write_text(json.dumps({"version": 3}))
    with pytest.raises(ValueError, match="has version 3, and this avdec reads up to 2"):
        preencode.load(newer)


def test_frames_turn_into_float32_a_little_at_a_time(encode, tmp_path):
    tracemalloc.start()
    try:
        encode(nframes=20, min_pix_size=100)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < os.path.getsize(tmp_path / "a/video_inputs.pt") / 2
