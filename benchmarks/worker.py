"""One process for each library, so that none can crash, slow or inflate another."""

import ctypes
import functools
import gc
import importlib
import importlib.metadata
import importlib.util
import os
import re
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from benchmarks import floor, jobs
from benchmarks.cache import Cache
from benchmarks.check import Digest, Output, digest
from benchmarks.contenders import LIBRARIES, PREPARED_WAYS, WAYS
from benchmarks.request import Request

_TIMEOUT_SECONDS = 900
_BOOTSTRAP = "import sys; from benchmarks.worker import serve; serve(int(sys.argv[1]))"


@dataclass
class Sample:
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    bytes_read: int
    digests: list[Digest]


@dataclass
class Failure:
    status: str  # "missing", "failed" or "wrong"
    reason: str


class Worker:
    """Starts on first use, and again after a crash."""

    def __init__(self, library: str, cache: Cache) -> None:
        self.library = library
        self.version: str | None = None
        self._cache = cache
        self._missing: Failure | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def measure(self, way: str, request: Request, is_trimmed: bool) -> Sample | Failure:
        if self._process is None and not self._missing:
            self._start()
        return self._missing or self._call(
            _measure, self.library, way, request, is_trimmed, self._cache
        )

    def drop_spare_outputs(self) -> None:
        """avdec keeps the memory of its last large results, which would hide the next one's."""
        if self._process:
            self._call(_drop_spare_outputs)

    def close(self) -> None:
        if self._process:
            self._connection.close()
            os.killpg(self._process.pid, signal.SIGKILL)  # with any job that it has started
            self._process.wait()
            self._process = None

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        root = str(Path(__file__).parent.parent)
        environment = os.environ | {
            "LD_LIBRARY_PATH": _joined(str(_ffmpeg_links(self._cache)), "LD_LIBRARY_PATH"),
            "PYTHONPATH": _joined(root, "PYTHONPATH"),
            "OPENBLAS_NUM_THREADS": "1",  # the check's idle threads would spin during the next call
        }
        python = self._cache.kohakuclip_python if self.library == "kohakuclip" else None
        with theirs:
            self._process = subprocess.Popen(
                [python or sys.executable, "-c", _BOOTSTRAP, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        answer = self._call(_load, *LIBRARIES[self.library])
        if isinstance(answer, Failure):
            self._missing = Failure("missing", answer.reason)
            self.close()
        else:
            self.version = answer

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            self._connection.send((function, arguments))
            if self._connection.poll(_TIMEOUT_SECONDS):
                return self._connection.recv()
            reason = f"no answer in {_TIMEOUT_SECONDS} s"
        except (EOFError, OSError):
            reason = "its process died"
        self.close()
        return Failure("failed", reason)


def _joined(first: str, variable: str) -> str:
    return os.pathsep.join(filter(None, [first, os.environ.get(variable)]))


def _ffmpeg_links(cache: Cache) -> Path:
    """A folder in which torchcodec finds the FFmpeg of the av wheel under its plain sonames."""
    libraries = Path(importlib.util.find_spec("av").origin).parent.with_name("av.libs")
    folder = cache.folder / "ffmpeg"
    folder.mkdir(parents=True, exist_ok=True)
    for library in libraries.glob("*.so*"):
        # The hashed names too: the libraries look for each other beside the link.
        plain = re.sub(r"^(lib(?:av|sw)\w+)-\w+(\.so\.\d+).*", r"\1\2", library.name)
        for link in (folder / library.name, folder / plain):
            if link.resolve() != library.resolve():
                link.unlink(missing_ok=True)
                link.symlink_to(library)
    return folder


def _load(module: str, distribution: str) -> str:
    if module not in ("soundfile", "pedalboard", "sphn", "soxr", "kohakuclip"):
        import torch  # noqa: F401  # before decord, whose libraries would otherwise clash with it

    imported = importlib.import_module(module)
    gc.freeze()  # a full collection over torch's objects would land in some call's time
    return getattr(imported, "__version__", None) or importlib.metadata.version(distribution)


def _drop_spare_outputs() -> None:
    from avdec._base.output_memory import drop_spares

    gc.collect()
    drop_spares()


_prepared_floor = functools.lru_cache(maxsize=1)(floor.prepare)


def _measure(library: str, way: str, request: Request, is_trimmed: bool, cache: Cache) -> Sample:
    _limit_threads(request.threads)
    if checked_tables := sys.modules.get("avdec._session.checked_tables"):
        checked_tables.forget_all()  # so that each turn opens the file for the first time
    if library == "floor":
        return _timed(_prepared_floor(request, cache), is_trimmed)
    if (library, way) in PREPARED_WAYS:
        with PREPARED_WAYS[library, way](request) as call:
            return _timed(call, is_trimmed)
    if request.kind == "reads":
        return _timed_reads(WAYS[library, way], request, is_trimmed)
    return _timed(functools.partial(WAYS[library, way], request), is_trimmed)


def _timed_reads(read: Callable[[Request], Output], request: Request, is_trimmed: bool) -> Sample:
    """The mean cost of a read. Results are dropped as they come, and read again for the check."""
    parts = request.parts * request.times

    def read_all() -> Output:
        for part in parts:
            read(part)
        return Output(())

    whole = _timed(read_all, is_trimmed)
    return Sample(
        whole.cpu_seconds / len(parts),
        whole.wall_seconds / len(parts),
        whole.peak_bytes,
        whole.bytes_read // len(parts),
        [digest(read(part)) for part in request.parts],
    )


def _timed(call: Callable[[], Any], is_trimmed: bool) -> Sample:
    gc.collect(2 if is_trimmed else 1)  # a full collection takes far longer than a quick call
    if is_trimmed:
        release_free_memory()
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    resident_kib, read = _counter("status", "VmRSS"), _counter("io", "rchar")
    cpu, wall = _cpu_seconds(), time.perf_counter()
    result = call()
    wall, cpu = time.perf_counter() - wall, _cpu_seconds() - cpu
    read = _counter("io", "rchar") - read
    if isinstance(result, jobs.Finished):
        return Sample(cpu, wall, result.peak_bytes, read, list(map(digest, result.outputs())))
    peak_bytes = 1024 * (_counter("status", "VmHWM") - resident_kib)
    return Sample(cpu, wall, peak_bytes, read, [digest(result)])


def _limit_threads(count: int) -> None:
    """Some peers have no setting for this, but size their pools by the cores that they may use."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(os.getppid()))[-count:])
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


def release_free_memory() -> None:
    """Hand the allocator's free pages back, so that resident memory is what is in use."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _counter(file: str, name: str) -> int:
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self", file).read_text())[1])


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def serve(descriptor: int) -> None:
    connection = Connection(descriptor)
    while True:
        function, arguments = connection.recv()
        try:
            answer = function(*arguments)
        except Exception as error:
            message = str(error).strip().partition("\n")[0]
            answer = Failure("failed", f"{type(error).__name__}: {message}")
        connection.send(answer)
