"""Pickles that earlier releases wrote, by tests/data/make_pickles.py, open whole and work."""

import dataclasses
import pickle
import runpy
import struct
import subprocess
import sys
import zipfile

import fsspec
import numpy as np
import pytest
from support.cache import STORED
from support.http_server import serving
from support.reference import DATA, SAMPLES, reference

import avdec
from avdec._base.staging import DiskFullError

VIDEO = SAMPLES / "sync.mp4"
PATH, URL = "/data/clip.mp4", "http://127.0.0.1:8000/clip.mp4"
# The first names the public classes in `avdec`, and the others in the modules that define them.
ARCHIVES = [DATA / "stored" / f"pickles-{number}.zip" for number in range(1, 8)]


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def stored(request):
    return pickles_in(request.param)


def pickles_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_text(pickled, old, new):
    """Replace a string of a protocol 3 pickle."""
    old, new = (b"X" + struct.pack("<I", len(t.encode())) + t.encode() for t in (old, new))
    return pickled.replace(old, new)


def assert_equal(old, new):
    assert type(old) is type(new)
    if dataclasses.is_dataclass(old):
        for field in dataclasses.fields(old):
            # A field that was added later is only a default of the class.
            if not hasattr(old, "__dict__") or field.name in vars(old):
                assert_equal(getattr(old, field.name), getattr(new, field.name))
    elif isinstance(old, dict):
        assert_equal(list(old.items()), list(new.items()))
    elif isinstance(old, list | tuple):
        for pair in zip(old, new, strict=True):
            assert_equal(*pair)
    elif hasattr(old, "shape"):
        assert (old.shape, old.dtype) == (new.shape, new.dtype)
        # Another processor may round a decoded sample otherwise.
        assert np.allclose(np.asarray(old), np.asarray(new), rtol=0, atol=1e-5)
    else:
        assert old == new


def test_a_decoder_of_each_kind_of_source_decodes(stored):
    names = [name for name in stored if name.startswith("decoder-")]
    assert len(names) == 17
    with serving(VIDEO.read_bytes()) as server:
        moves = {PATH: str(VIDEO), f"file://{PATH}": VIDEO.as_uri(), URL: server.url}
        for name in names:
            pickled = stored[name]
            for old, new in moves.items():
                pickled = with_text(pickled, old, new)
            frames = pickle.loads(pickled).frames([25, 3], layout="NHWC")
            assert np.array_equal(frames.data, reference(VIDEO).frames[[25, 3]]), name


def test_a_decoder_keeps_its_options_and_attributes(stored):
    decoder = pickle.loads(stored["decoder-inside-configured"])
    assert (decoder.label, decoder.suppress_warnings) == ("flash", True)
    assert isinstance(decoder.frames([0]).data, np.ndarray)
    with pytest.raises(avdec.LimitError):
        decoder.frames(num=501)


def test_results_equal_those_of_today(stored):
    decoder, arrays = avdec.AVDecoder(VIDEO), avdec.AVDecoder(VIDEO, output="numpy")
    stated = decoder.info.audio
    if "data-sounds" not in stored:  # These releases gave the header's duration of the sound.
        stated = dataclasses.replace(stated, duration=decoder.get_audio_duration())
    expected = {
        "frames": decoder.frames([25, 3], width=16),
        "frames-numpy": arrays.frames([25, 3], width=16),
        "audio": decoder.audio(1, 1.01),
        "clip": decoder.clip(1, 0.01, num=1, width=16),
        "data": decoder.get_clips([(1, 1)], [(1, 1.01)], video_out_frame_size=(16, 9)),
        "metadata": decoder.get_metadata(),
        "info": dataclasses.replace(decoder.info, audio=stated),
        "stats": avdec.Stats(1, 2, 3, 4),
        "limits": avdec.Limits(1, 2, 3, 4),
        "summary": avdec.preencode.Summary(done=2, failed=1),
        "entry": avdec.preencode.load(STORED / "clip"),
    }
    for name, value in expected.items():
        assert_equal(pickle.loads(stored[f"result-{name}"]), value)


def test_info_from_before_the_count_of_samples_has_none():
    info = pickle.loads(pickles_in(ARCHIVES[5])["result-info"])
    assert info.to_dict()["audio"]["num_samples"] is None


def test_frames_keep_their_layout_and_colours(tmp_path):
    avdec.write(tmp_path / "a.mp4", pickle.loads(pickles_in(ARCHIVES[3])["result-frames-bgr"]), 25)
    avdec.write(tmp_path / "b.mp4", avdec.AVDecoder(VIDEO).frames([25, 3, 26], width=32), 25)
    old, new = (avdec.AVDecoder(tmp_path / name).frames().data for name in ("a.mp4", "b.mp4"))
    assert old.equal(new)


def test_a_catalogue_keeps_its_rows():
    catalog = pickle.loads(pickles_in(ARCHIVES[4])["data-catalog"])
    row = {"path": "memory://videos/a.mp4", "label": np.float32([0, 1]), "end": 2.0}
    assert_equal(list(catalog), [row | {"columns": {"note": "n"}}])


@pytest.mark.parametrize("archive", ARCHIVES[3:], ids=lambda path: path.stem)
def test_data_sets_give_the_samples_of_today(archive):
    stored = pickles_in(archive)
    entries = pickle.loads(with_text(stored["data-entries"], "/data/cache/", f"{STORED}/"))
    assert_equal(entries[0], avdec.preencode.load(STORED / "clip"))

    fsspec.filesystem("memory").pipe("clip.mp4", VIDEO.read_bytes())
    old = pickle.loads(stored["data-clips"])
    new = avdec.data.ClipDataset([("memory://clip.mp4", "flash")], num=2, stride=3, width=16)
    new.set_epoch(5)
    assert old.classes == ["flash"]
    assert_equal(old[0], new[0])


def test_a_data_set_keeps_its_options_and_goes_on_with_its_draws():
    new = runpy.run_path(str(DATA / "make_pickles.py"))["clips_with_every_option"]()
    assert_equal(pickle.loads(pickles_in(ARCHIVES[5])["data-recipe"])[0], new[0])


def test_an_audio_data_set_keeps_its_options_and_goes_on_with_its_draws():
    new = runpy.run_path(str(DATA / "make_pickles.py"))["sounds"]()
    old = pickle.loads(pickles_in(ARCHIVES[6])["data-sounds"])
    sample, expected = old[0], new[0]
    assert sample.pop("features").shape == expected.pop("features").shape
    assert sample.pop("audio").allclose(expected.pop("audio"), atol=0.005)
    assert sample == expected and old.durations() == new.durations()


@pytest.mark.integration
def test_handlers_work(stored):
    data = VIDEO.read_bytes()
    by_webdataset = pickle.loads(stored["handler-webdataset"])("a.mp4", data)
    by_energon = pickle.loads(stored["handler-energon"])({"__key__": "a", "mp4": data})["mp4"]
    for decoder in by_webdataset, by_energon:
        frames = decoder.frames(num=2)
        assert isinstance(frames.data, np.ndarray) and frames.indices.tolist() == [0, 99]


@pytest.mark.integration
def test_a_process_that_has_not_imported_avdec_finds_a_moved_class():
    script = "import pickle, sys; assert 'clip.mp4' in repr(pickle.load(sys.stdin.buffer))"
    pickled = pickles_in(ARCHIVES[0])["decoder-url-fsspec"]
    subprocess.run([sys.executable, "-c", script], input=pickled, check=True)


def test_every_error_pickles_within_a_release(tmp_path):
    silent = avdec.AVDecoder(SAMPLES / "more" / "fractal.webm")
    (tmp_path / "list.csv").write_text("path,id\n,1")
    errors = [getattr(avdec, n)("cause") for n in avdec.__all__ if n.endswith(("Error", "Timeout"))]
    errors.append(DiskFullError("cause"))
    for call in (
        lambda: silent.get_video_clips([(2, 1)]),
        lambda: avdec.get_clips_uniform(silent, 1, 1, request_audio=True),
        lambda: avdec.qwen.fetch_video({"video": str(VIDEO), "fps": 1, "nframes": 2}),
        lambda: avdec.preencode.run(tmp_path / "list.csv", tmp_path / "cache"),
    ):
        with pytest.raises(ValueError) as caught:
            call()
        errors.append(caught.value)
    for error in errors:
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy)) == (type(error), str(error))
