"""One decoder under fork, spawn, threads and a DataLoader. A hang fails the test."""

import gzip
import multiprocessing
import os
import random
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.reference import DATA, reference
from support.workers import SampledFrames, read_frames

from avdec import AVDecoder

pytestmark = [
    pytest.mark.timeout(240),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]

VIDEO = DATA / "h264_b_pyramid_aac.mp4"
PATIENCE_SECONDS = 120


def assert_right(decoder, path, seed, requests=6):
    rng = random.Random(seed)
    for _ in range(requests):
        indices = rng.sample(range(len(reference(path))), rng.choice([1, 5]))
        assert np.array_equal(read_frames(decoder, indices), reference(path).frames[indices])


def fork(action):
    child = multiprocessing.get_context("fork").Process(target=action, daemon=True)
    child.start()
    return child


def assert_succeed(children):
    try:
        for child in children:
            child.join(PATIENCE_SECONDS)
            assert child.exitcode == 0
    finally:
        for child in children:
            child.kill()


@pytest.mark.parametrize("name", [VIDEO.name, "av1_hidden_frames.mp4", "h264_interlaced_ac3.ts"])
def test_fork_after_decoding_with_threads(name):
    path = DATA / name
    decoder = AVDecoder(path, threads=2, output="numpy")
    batches = decoder.iter_frames(10, layout="NHWC")
    next(batches)  # leaves the codec's threads waiting

    def in_child():
        assert np.array_equal(next(batches).data, reference(path).frames[10:20])
        assert_right(decoder, path, os.getpid())
        decoder.close()

    reference(path)
    children = [fork(in_child) for _ in range(2)]
    assert_right(decoder, path, 0)
    assert_succeed(children)


def test_fork_while_another_thread_is_decoding():
    decoder = AVDecoder(VIDEO, threads=2, output="numpy")
    audio, is_done = decoder.audio(1, 2).data, threading.Event()

    def keep_decoding():
        while not is_done.is_set():
            assert_right(decoder, VIDEO, 0, requests=1)

    def in_child():
        assert_right(decoder, VIDEO, 1, requests=2)
        assert np.array_equal(decoder.audio(1, 2).data, audio)

    reference(VIDEO)
    if "asan" in os.environ.get("LD_PRELOAD", "") or "tsan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("a sanitizer's own allocator is not safe to fork while another thread uses it")
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_decoding)
        try:
            assert_succeed([fork(in_child) for _ in range(8)])
        finally:
            is_done.set()
        busy.result()


@pytest.mark.integration
def test_a_forked_child_exits_normally():
    program = f"""
import os, sys, avdec
decoder = avdec.AVDecoder({str(VIDEO)!r}, threads=2, output="numpy")
decoder.frames(range(10))
if pid := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=PATIENCE_SECONDS)


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_forks_do_not_share_the_position_of_a_file_object(tmp_path, opener):
    with opener(tmp_path / "video", "wb") as file:
        file.write(VIDEO.read_bytes())
    with opener(tmp_path / "video", "rb") as file:
        decoder = AVDecoder(file, output="numpy")
        assert_right(decoder, VIDEO, 0, requests=1)
        children = [fork(lambda: assert_right(decoder, VIDEO, os.getpid(), 30)) for _ in range(2)]
        assert_right(decoder, VIDEO, 0, 30)
        assert_succeed(children)


@pytest.mark.integration
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_new_processes(method):
    decoder = AVDecoder(VIDEO, threads=2, output="numpy")
    assert_right(decoder, VIDEO, 0, requests=1)
    with multiprocessing.get_context(method).Pool(1) as pool:
        frames = pool.apply_async(read_frames, (decoder, [90, 4])).get(PATIENCE_SECONDS)
    assert np.array_equal(frames, reference(VIDEO).frames[[90, 4]])


@pytest.mark.integration
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_with_persistent_workers(method):
    torch = pytest.importorskip("torch")

    decoder = AVDecoder(VIDEO, threads=2)
    decoder.frames(range(10))
    loader = torch.utils.data.DataLoader(
        SampledFrames(decoder),
        batch_size=8,
        shuffle=True,
        num_workers=2,
        persistent_workers=True,
        multiprocessing_context=method,
        timeout=PATIENCE_SECONDS,
    )
    for _ in range(2):
        batches = list(loader)
        indices = torch.cat([batch.indices[:, 0] for batch in batches]).numpy()
        data = torch.cat([batch.data[:, 0] for batch in batches]).numpy()
        assert sorted(indices) == list(range(120))
        assert np.array_equal(data, reference(VIDEO).frames[indices])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", [VIDEO.name, "h264_aac_live.flv"])
@pytest.mark.parametrize("as_file", [False, True])
def test_threads_share_one_decoder(tmp_path, name, threads, as_file):
    path = DATA / name
    (tmp_path / "video.gz").write_bytes(gzip.compress(path.read_bytes()))
    audio = AVDecoder(path, output="numpy").audio(1, 2).data
    reference(path)

    def work(seed):
        assert_right(decoder, path, seed, requests=2)
        assert np.array_equal(decoder.audio(1, 2).data, audio)
        if seed % 5 == 0:
            decoder.close()

    with gzip.open(tmp_path / "video.gz") as file, ThreadPoolExecutor(4) as pool:
        decoder = AVDecoder(file if as_file else path, threads=threads, output="numpy")
        list(pool.map(work, range(12), timeout=PATIENCE_SECONDS))


@pytest.mark.parametrize("name", [VIDEO.name, "av1_hidden_frames.mp4", "h264_interlaced_ac3.ts"])
def test_one_thread_starts_no_other(name):
    before = set(os.listdir("/proc/self/task"))
    decoder = AVDecoder(DATA / name, output="numpy")
    decoder.frames([40])
    assert set(os.listdir("/proc/self/task")) <= before


def test_two_threads_start_another():
    before = set(os.listdir("/proc/self/task"))
    decoder = AVDecoder(VIDEO, threads=2, output="numpy")
    decoder.frames(range(10))
    assert set(os.listdir("/proc/self/task")) - before


def test_many_used_decoders_hold_few_files_and_little_memory(pool_of_32):
    before = len(os.listdir("/proc/self/fd"))
    decoders = []

    def use_more(count):
        for _ in range(count):
            decoders.append(AVDecoder(str(VIDEO), output="numpy"))
            decoders[-1].frames([0], width=8)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm, grown = use_more(100), use_more(300)
    finally:
        tracemalloc.stop()
    assert (grown - warm) / 300 < 4000
    assert len(os.listdir("/proc/self/fd")) <= before + 32
    assert_right(decoders[0], VIDEO, 0)
