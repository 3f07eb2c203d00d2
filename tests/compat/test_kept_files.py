"""A reader goes on with the file that it opened, as the real libraries' do."""

import multiprocessing
import os
import pickle
import resource
import shutil

import fsspec
import numpy as np
import pytest
from support.reference import DATA

from avdec.compat import decord
from avdec.compat.torchcodec.decoders import AudioDecoder, VideoDecoder

VIDEO = DATA / "h264_b_pyramid_aac.mp4"
OTHER = DATA / "h264_plain.mp4"
READERS = {
    "decord": decord.VideoReader,
    "decord with sound": decord.AVReader,
    "torchcodec": VideoDecoder,
    "torchcodec by number": lambda path: VideoDecoder(path, stream_index=0),
    "torchcodec over fsspec": lambda path: VideoDecoder(fsspec.filesystem("file").open(path)),
    "torchcodec's sound": AudioDecoder,
    "file URL": lambda path: VideoDecoder(f"file://{path}"),
}
each_reader = pytest.mark.parametrize("make", READERS.values(), ids=READERS)


def read(reader):
    if isinstance(reader, AudioDecoder):
        return reader.get_samples_played_in_range(1, 1.1).data.numpy()
    frame = reader[50][1] if isinstance(reader, decord.AVReader) else reader[50]
    return frame.asnumpy() if hasattr(frame, "asnumpy") else frame.numpy()


def replace(path):
    os.replace(shutil.copy(OTHER, f"{path}.part"), path)


def read_in_fork(reader):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(read(reader)))
    child.start()
    sender.close()
    result = receiver.recv()
    child.join()
    return result


@pytest.fixture
def path(tmp_path):
    return str(shutil.copy(VIDEO, tmp_path / "a.mp4"))


@each_reader
@pytest.mark.parametrize("change", [replace, os.unlink])
def test_here_in_a_fork_and_in_a_pickle(make, change, path):
    reader, expected = make(path), read(make(str(VIDEO)))
    change(path)
    assert np.array_equal(read(reader), expected)
    assert np.array_equal(read_in_fork(reader), expected)
    assert np.array_equal(read(pickle.loads(pickle.dumps(reader))), expected)


@each_reader
def test_a_file_that_is_overwritten_in_place_is_an_error(make, path):
    reader = make(path)
    shutil.copyfile(OTHER, path)
    with pytest.raises((RuntimeError, decord.DECORDError), match=r"overwritten.*a\.mp4"):
        read(reader)


def test_more_readers_of_deleted_files_than_there_are_descriptors(path):
    limits, readers = resource.getrlimit(resource.RLIMIT_NOFILE), []
    most = 2 * len(os.listdir("/proc/self/fd")) + 32
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, limits[1]))
    try:
        for _ in range(most):
            readers.append(VideoDecoder(shutil.copy(VIDEO, path)))
            os.unlink(path)
        assert np.array_equal(read(readers[0]), read(VideoDecoder(VIDEO)))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
