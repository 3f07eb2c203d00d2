"""What a kept error, a fork in mid-read and the interpreter's exit do to a decoder."""

import gzip
import io
import os
import signal
import subprocess
import sys
import tarfile
import threading

import numpy as np
import pytest
from support.exactness import open_decoder
from support.reference import DATA, reference

import avdec

PLAIN = DATA / "h264_plain.mp4"


@pytest.mark.parametrize(
    ("name", "call", "kind"),
    [
        ("h264_plain.mp4", lambda decoder: decoder.audio(), avdec.NoStreamError),
        ("h264_plain.mp4", lambda decoder: decoder.frames([100]), IndexError),
        ("h264_plain.mp4", lambda decoder: decoder.frames(crop=(0, 0, 999, 9)), ValueError),
        ("h264_plain.mp4", lambda decoder: decoder.frames(num=10**9), avdec.LimitError),
        ("h264_blank_packet.mp4", lambda decoder: decoder.frames(), avdec.DamagedMediaError),
        ("h264_blank_packet.mp4", lambda d: list(d.iter_frames()), avdec.DamagedMediaError),
        ("wav_plain.wav", lambda decoder: decoder.audio(channels=0), ValueError),
        ("manifest.tsv", lambda decoder: decoder.info, avdec.InvalidMediaError),
    ],
)
def test_an_error_that_is_kept_keeps_no_file_open(name, call, kind, tmp_path):
    (path := tmp_path / name).write_bytes((DATA / name).read_bytes())
    with pytest.raises(kind) as kept, open_decoder(path) as decoder:
        call(decoder)
    links = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")]
    assert kept.value.__traceback__ and str(path.resolve()) not in links


def tar_member(folder):
    with tarfile.open(folder / "shard.tar", "w") as archive:
        archive.add(PLAIN, "a.mp4")
    return tarfile.open(folder / "shard.tar").extractfile("a.mp4")


def gzip_file(folder):
    (folder / "a.gz").write_bytes(gzip.compress(PLAIN.read_bytes()))
    return gzip.open(folder / "a.gz")


def gzip_in_memory(folder):
    return gzip.open(io.BytesIO(gzip.compress(PLAIN.read_bytes())))


@pytest.mark.parametrize("open_file", [tar_member, gzip_file, gzip_in_memory])
def test_a_fork_while_another_thread_reads_a_wrapped_file(open_file, tmp_path):
    decoder, wanted = open_decoder(open_file(tmp_path)), reference(PLAIN).frames[[7, 91]]
    stop = threading.Event()

    def read():
        while not stop.is_set():
            decoder.frames([0, 96], width=8)
            decoder.close()

    (reader := threading.Thread(target=read)).start()
    try:
        for _ in range(40):
            stop.wait(0.002)
            if not (pid := os.fork()):
                status = 1
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(60)
                    status = not np.array_equal(decoder.frames([7, 91], layout="NHWC").data, wanted)
                finally:
                    os._exit(status)
            assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 0
        assert reader.is_alive()
    finally:
        stop.set()
        reader.join()


_EXIT_WHILE_DECODING = """
import io, sys, threading, avdec

class Wrapped(io.BytesIO):
    pass

path, kind, threads = sys.argv[1:]
data, has_decoded = open(path, "rb").read(), threading.Semaphore(0)

def work():
    while True:
        source = {"path": path, "bytes": data, "file": Wrapped(data)}[kind]
        avdec.AVDecoder(source, output="numpy", threads=int(threads)).clip(0, 3, num=8)
        has_decoded.release()

for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for _ in range(6):
    has_decoded.acquire()
sys.exit(7)
"""


@pytest.mark.integration
@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("kind", ["path", "bytes", "file"])
def test_the_interpreter_exits_while_daemon_threads_decode(kind, threads):
    video = DATA / "h264_b_pyramid_aac.mp4"
    for _ in range(3):
        command = [sys.executable, "-c", _EXIT_WHILE_DECODING, video, kind, threads]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (7, "")


_EXIT_WHILE_FREEING = """
import os, sys, threading, time
from avdec._base.core import native

class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)  # while the interpreter ends, and nobody holds the GIL

def container():
    limits = native.Limits(1 << 30, 64, 1 << 20, 1 << 30)
    return native.Container(native.Input(descriptor, 0, None, limits, native.Stats()))

path, kind = sys.argv[1:]
descriptor = os.open(path, os.O_RDONLY)
shared = container()
index = native.VideoIndex(shared, 0, 0)
make = {
    "container": container,
    "video": lambda: native.VideoReader(shared, 0, index, 1),
    "audio": lambda: native.AudioReader(shared, 1, None),
}[kind]
objects, sys.lingering = [make() for _ in range(300)], Lingering()
sys.setswitchinterval(0.2)  # so that the GIL changes hands only where an object is freed
threading.Thread(target=objects.clear, daemon=True).start()
sys.exit(7)
"""


@pytest.mark.integration
@pytest.mark.parametrize("kind", ["container", "video", "audio"])
def test_the_interpreter_exits_while_a_daemon_thread_frees_a_file(kind):
    command = [sys.executable, "-c", _EXIT_WHILE_FREEING, DATA / "h264_b_pyramid_aac.mp4", kind]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (7, "")
