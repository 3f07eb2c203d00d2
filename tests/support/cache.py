"""Helps the pre-encoder's tests to run the command, stop it at a known video and read its work."""

import contextlib
import errno
import functools
import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from avdec._cli import main
from avdec._jobs import failures, naming, plan
from avdec.preencode._entry_files import FILE_NAMES
from avdec.preencode._request import LOG

# An entry, a journal and a failure list of version 1, which every later avdec must read.
STORED = Path(__file__).resolve().parent.parent / "stored_cache"
COMMAND = [sys.executable, "-m", "avdec"]
ENTRY_FILES = ["avdec_entry.json", "video_inputs.pt", "video_kwargs.json"]

# As the pre-encoder calls them.
read_failures = functools.partial(failures.read_failures, log=LOG)


def make_plan(inputs=(), video_root=None, splits=None, **others):
    given = plan.Inputs(list(inputs), {"root": video_root, "split": splits}, **others)
    rules = {"reserved_names": FILE_NAMES, "kept_columns": naming.NAMING_COLUMNS}
    return plan.make_plan(given, naming.tasks_by_id, LOG, **rules)


def avdec(*arguments):
    """Run the command in this process."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        status = main([str(argument) for argument in arguments])
    return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())


def tensor_files(output_dir):
    """The bytes of each entry's video_inputs.pt, which equal tensors share."""
    paths = sorted(Path(output_dir).rglob("video_inputs.pt"))
    return {str(path.parent.relative_to(output_dir)): path.read_bytes() for path in paths}


def journal(output_dir, name="journal.jsonl"):
    return [json.loads(line) for line in (Path(output_dir) / name).read_text().splitlines()]


def can_unshare(*options):
    if not shutil.which("unshare"):
        return False
    return subprocess.run(["unshare", *options, "true"], capture_output=True).returncode == 0


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


class Snag:
    """An old entry with a pipe for a file: under --skip_existing, a worker hangs on reading it."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        shutil.copy(STORED / "clip/video_inputs.pt", folder)
        self._path = folder.resolve() / "video_kwargs.json"
        os.mkfifo(self._path)

    def wait_for_worker(self):
        """Returns the worker's process id once it hangs. The next attempt finds no entry."""
        self._pipe = wait_for(self._open_if_read)
        pid = wait_for(self._reader)
        shutil.rmtree(self._path.parent)
        return pid

    def release(self):
        os.close(self._pipe)

    def _open_if_read(self):
        try:
            return os.open(self._path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            assert error.errno == errno.ENXIO

    def _reader(self):
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                files = [os.readlink(link) for link in Path("/proc", pid, "fd").iterdir()]
                if str(self._path) in files and int(pid) != os.getpid():
                    return int(pid)


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path("/proc", str(pid), "stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
