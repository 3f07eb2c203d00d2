"""Every kind of source, and what a pickle makes of it."""

import gzip
import io
import mmap
import os
import pickle
import shutil
import tarfile

import numpy as np
import pytest
from support.reference import DATA, reference

import avdec
from avdec import AVDecoder, InvalidMediaError

VIDEO = DATA / "h264_b_pyramid_aac.mp4"
OTHER = DATA / "h264_plain.mp4"


def assert_reads(decoder, path=VIDEO):
    assert decoder.num_frames == len(reference(path))
    assert reference(path).matches(np.asarray(decoder.frames([77], layout="NHWC").data[0]), 77)


def open_descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.fixture
def shard(tmp_path):
    with tarfile.open(tmp_path / "shard.tar", "w") as archive:
        archive.add(OTHER, "a.mp4")
        archive.add(VIDEO, "b.mp4")
    with tarfile.open(tmp_path / "shard.tar") as archive:
        yield archive


@pytest.fixture(
    params=["str", "path", "bytes", "bytearray", "array", "mmap", "BytesIO", "raw", "buffered",
            "descriptor", "gzip", "tar member"]
)  # fmt: skip
def source(request, tmp_path, shard):
    content = VIDEO.read_bytes()
    (tmp_path / "video.gz").write_bytes(gzip.compress(content))
    with (
        open(VIDEO, "rb") as buffered,
        open(VIDEO, "rb", buffering=0) as raw,
        open(os.open(VIDEO, os.O_RDONLY), "rb") as nameless,
        gzip.open(tmp_path / "video.gz") as packed,
    ):
        yield {
            "str": str(VIDEO),
            "path": VIDEO,
            "bytes": content,
            "bytearray": bytearray(content),
            "array": np.frombuffer(content, np.uint8),
            "mmap": mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ),
            "BytesIO": io.BytesIO(content),
            "raw": raw,
            "buffered": buffered,
            "descriptor": nameless,
            "gzip": packed,
            "tar member": shard.extractfile("b.mp4"),
        }[request.param]


def test_source_is_read_pickled_and_left_open(source):
    with AVDecoder(source, output="numpy") as decoder:
        assert decoder.stream is source
        assert_reads(pickle.loads(pickle.dumps(decoder)))
        assert decoder.stats.bytes_read == 0
        assert_reads(decoder)
        assert_reads(pickle.loads(pickle.dumps(decoder)))
    assert not getattr(source, "closed", False)


@pytest.mark.parametrize("kind", ["path", "bytes", "BytesIO"])
def test_member_of_a_shard_in_place(shard, kind):
    member = shard.getmember("b.mp4")
    with open(shard.name, "rb") as file:
        content = file.read()
    source = {"path": shard.name, "bytes": content, "BytesIO": io.BytesIO(content)}[kind]
    decoder = AVDecoder(source, offset=member.offset_data, length=member.size, output="numpy")
    assert_reads(decoder)
    pickled = pickle.dumps(decoder)
    assert len(pickled) < member.size + 4000
    assert_reads(pickle.loads(pickled))


def test_a_file_on_disk_pickles_as_its_absolute_path(monkeypatch, tmp_path):
    monkeypatch.chdir(DATA)
    with open(VIDEO.name, "rb") as file:
        decoders = [AVDecoder(stream, output="numpy") for stream in (VIDEO.name, file)]
        monkeypatch.chdir(tmp_path)
        for decoder in decoders:
            assert len(pickle.dumps(decoder)) < 1000
            assert_reads(pickle.loads(pickle.dumps(decoder)))


def test_a_file_whose_path_now_names_another_pickles_as_bytes(tmp_path):
    path = shutil.copy(VIDEO, tmp_path / "video.mp4")
    with open(path, "rb") as file:
        os.replace(shutil.copy(OTHER, tmp_path), path)
        assert_reads(pickle.loads(pickle.dumps(AVDecoder(file, output="numpy"))))


def test_pickle_keeps_options_and_attributes():
    limits = avdec.Limits(max_output_bytes=50_000)
    decoder = AVDecoder(VIDEO, True, output="numpy", limits=limits)
    decoder.label = "cat"
    copy = pickle.loads(pickle.dumps(decoder))
    assert (copy.label, copy.suppress_warnings) == ("cat", True)
    assert isinstance(copy.frames([0]).data, np.ndarray)
    with pytest.raises(avdec.LimitError):
        copy.frames([0, 1])


@pytest.mark.parametrize("replace", [shutil.copyfile, os.replace])
def test_a_file_that_changes_between_calls_is_read_anew(tmp_path, replace):
    path = shutil.copyfile(VIDEO, tmp_path / "video.mp4")
    decoder = AVDecoder(path, output="numpy")
    assert_reads(decoder)
    replace(shutil.copyfile(OTHER, tmp_path / "next.mp4"), path)
    assert_reads(decoder, OTHER)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_file_that_is_rewritten_at_the_same_size_is_read_anew(tmp_path, as_file):
    size = max(VIDEO.stat().st_size, OTHER.stat().st_size)
    path = tmp_path / "video.mp4"
    path.write_bytes(VIDEO.read_bytes().ljust(size, b"\0"))
    os.utime(path, (0, 0))  # The two writes may fall within one tick of the clock.
    with open(path, "rb") as file:
        decoder = AVDecoder(file if as_file else path, output="numpy")
        assert_reads(decoder)
        path.write_bytes(OTHER.read_bytes().ljust(size, b"\0"))
        assert_reads(decoder, OTHER)


def test_another_stream_can_be_assigned():
    decoder = AVDecoder(VIDEO, output="numpy")
    assert_reads(decoder)
    decoder.stream = OTHER
    assert_reads(decoder, OTHER)


def test_close_and_dropping_release_the_file():
    before = open_descriptors()
    decoder = AVDecoder(VIDEO, output="numpy")
    assert_reads(decoder)
    assert open_descriptors() == before + 1
    decoder.close()
    assert open_descriptors() == before
    assert_reads(decoder)
    del decoder
    assert open_descriptors() == before


def test_kept_errors_keep_no_file_open(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "head.mp4").write_bytes((DATA / "h264_truncated.mp4").read_bytes()[:2500])
    before, errors = open_descriptors(), []
    for path in tmp_path.iterdir():
        with pytest.raises(avdec.AVDecError) as caught:
            AVDecoder(path).frames([0])
        errors.append(caught)
    assert open_descriptors() == before


class FailingFile(io.BytesIO):
    error = None

    def read(self, size=-1):
        if self.error:
            raise self.error
        return super().read(min(size, 1000))


@pytest.mark.parametrize("name", ["h264_plain.mp4", "h264_10bit.mkv", "h264_clock_wraps.ts"])
@pytest.mark.parametrize("threads", [1, 2])
def test_an_exception_of_the_callers_file_comes_back_as_it_was(name, threads):
    file = FailingFile((DATA / name).read_bytes())
    decoder = AVDecoder(file, output="numpy", threads=threads)
    for error in KeyError("at the open"), IndexError("later"):
        file.error = error
        with pytest.raises(type(error)) as caught:
            decoder.frames([30, 90])
        assert caught.value is error
        file.error = None
        assert decoder.num_frames == 100
    assert_reads(decoder, DATA / name)


def test_a_file_object_that_ends_early_is_an_os_error():
    file = FailingFile(VIDEO.read_bytes())
    decoder = AVDecoder(file, output="numpy")
    assert decoder.num_frames == 120
    file.truncate(100)
    with pytest.raises(OSError, match="within the file gave 0"):
        decoder.frames()


def test_what_is_no_source(tmp_path):
    with pytest.raises(TypeError, match="not int"):
        AVDecoder(3)
    with open(VIDEO) as text, pytest.raises(ValueError, match="binary"):
        AVDecoder(text)
    missing = AVDecoder(tmp_path / "missing.mp4")
    with pytest.raises(FileNotFoundError, match=r"missing\.mp4"):
        missing.frames()
    with pytest.raises(IsADirectoryError):
        AVDecoder(tmp_path).frames()
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InvalidMediaError, match="not a regular file"):
        AVDecoder(tmp_path / "pipe").frames()


@pytest.mark.parametrize("content", [b"", b"text", bytes(5000), VIDEO.read_bytes()[:40]])
def test_what_is_no_media_gives_a_quiet_error_that_pickles(tmp_path, content, capfd):
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InvalidMediaError, match=r"bad\.mp4: num_frames: ") as caught:
        _ = AVDecoder(tmp_path / "bad.mp4").num_frames
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (InvalidMediaError, str(caught.value))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "options",
    [
        {"offset": -1},
        {"length": 1.5},
        {"video_stream": "first"},
        {"audio_stream": -1},
        {"threads": -1},
        {"output": "jax"},
        {"on_damage": "skip"},
        {"timeout": 0},
        {"index": "index.bin"},
        {"limits": {"max_pixels": 1}},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        AVDecoder(VIDEO, **options)
