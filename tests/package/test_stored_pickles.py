"""Pickles that earlier releases wrote, by tests/data/make_pickles.py, open whole and work."""

import dataclasses
import pickle
import pkgutil
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from support.cache import STORED
from support.http_server import serving
from support.reference import DATA, SAMPLES, reference

import avdec

VIDEO = SAMPLES / "sync.mp4"
PATH, URL = "/data/clip.mp4", "http://127.0.0.1:8000/clip.mp4"
# The first names the public classes in `avdec`, and the others in the modules that define them.
ARCHIVES = [DATA / "stored" / f"pickles-{number}.zip" for number in (1, 2, 3)]


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def stored(request):
    with zipfile.ZipFile(request.param) as archive:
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
    expected = {
        "frames": decoder.frames([25, 3], width=16),
        "frames-numpy": arrays.frames([25, 3], width=16),
        "audio": decoder.audio(1, 1.01),
        "clip": decoder.clip(1, 0.01, num=1, width=16),
        "data": decoder.get_clips([(1, 1)], [(1, 1.01)], video_out_frame_size=(16, 9)),
        "metadata": decoder.get_metadata(),
        "info": decoder.info,
        "stats": avdec.Stats(1, 2, 3, 4),
        "limits": avdec.Limits(1, 2, 3, 4),
        "summary": avdec.preencode.Summary(done=2, failed=1),
        "entry": avdec.preencode.load(STORED / "clip"),
    }
    for name, value in expected.items():
        assert_equal(pickle.loads(stored[f"result-{name}"]), value)


def test_errors_keep_their_kinds_and_messages(stored):
    public = [name for name in avdec.__all__ if name.endswith(("Error", "Timeout"))]
    expected = {name: ([getattr(avdec, name)], "cause") for name in public} | {
        "usage": ([ValueError, AssertionError], "must not end before it starts"),
        "no-duration": ([ValueError, avdec.NoStreamError], "has no audio stream"),
        "qwen": ([ValueError, AssertionError], "either fps or nframes"),
        "manifest": ([ValueError], "list.csv, line 2: the video's path is empty"),
        "disk-full": ([OSError], "No space left"),
    }
    for name, (kinds, message) in expected.items():
        error = pickle.loads(stored[f"error-{name}"])
        assert all(isinstance(error, kind) for kind in kinds), name
        assert message in str(error)


@pytest.mark.integration
def test_handlers_work(stored):
    data = VIDEO.read_bytes()
    by_webdataset = pickle.loads(stored["handler-webdataset"])("a.mp4", data)
    by_energon = pickle.loads(stored["handler-energon"])({"__key__": "a", "mp4": data})["mp4"]
    for decoder in by_webdataset, by_energon:
        frames = pickle.loads(stored["handler-partial"])(decoder)
        assert isinstance(frames.data, np.ndarray) and frames.indices.tolist() == [0, 99]


@pytest.mark.integration
def test_classes_functions_and_methods_are_those_of_today(stored):
    named = pickle.loads(stored["names"])
    assert "avdec.AVDecoder.get_clips" in named
    for name, value in named.items():
        assert value == pkgutil.resolve_name(name), name


@pytest.mark.integration
@pytest.mark.parametrize("name", ["error-usage", "error-manifest"])
def test_a_process_that_has_not_imported_avdec_finds_a_moved_class(stored, name):
    script = "import pickle, sys; assert isinstance(pickle.load(sys.stdin.buffer), ValueError)"
    subprocess.run([sys.executable, "-c", script], input=stored[name], check=True)
