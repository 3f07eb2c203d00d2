"""The same calls through each real library and its drop-in, on every stored file."""

import numbers
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from compat.calls import CALLS
from compat.real_faults import DEEP_FILES, UNEVEN_FILES, is_fault_of_real
from support.peers import link_ffmpeg
from support.reference import manifest

pytestmark = pytest.mark.integration

INTACT = [row for row in manifest() if row["state"] == "intact"]
FILES = [
    ("once", "h264_b_pyramid_aac.mp4"),
    *(("video", row["file"]) for row in INTACT if int(row["video_frames"])),
    *(("audio", row["file"]) for row in INTACT if int(row["audio_samples"])),
]


def results_of(library, jobs, folder, *, is_real):
    (file := folder / "jobs.pickle").write_bytes(pickle.dumps(jobs))
    command = [sys.executable, Path(__file__).with_name("evaluate.py"), library, file]
    if is_real:
        variables = os.environ | {"LD_LIBRARY_PATH": link_ffmpeg(folder)}
        subprocess.run(command, env=variables, check=True)
    else:
        subprocess.run([sys.executable, "-m", "avdec", "run", "--", *command], check=True)
    return pickle.loads(file.read_bytes())


def difference(ours, real, is_near, ignored_key):
    """None if they agree. With `is_near`, as two good resizers or resamplers do."""
    if isinstance(real, dict | list):
        keys = list(real) if isinstance(real, dict) else range(len(real))
        if type(ours) is not type(real) or len(ours) != len(real) or "raises" in keys:
            return None if str(ours) == str(real) else f"{ours!r:.60}, not {real!r:.60}"
        found = {
            key: difference(ours[key], real[key], is_near, ignored_key)
            for key in keys
            if key != ignored_key
        }
        return next((f"{key}: {text}" for key, text in found.items() if text), None)
    if isinstance(real, np.ndarray):
        if (ours.shape, ours.dtype) != (real.shape, real.dtype):
            return f"{ours.dtype} {ours.shape}, not {real.dtype} {real.shape}"
        error = np.abs(ours.astype(np.float64) - real)
        if is_near and error.size:
            level = 1 if real.dtype == np.uint8 else 1 / 255
            return None if error.mean() < 3 * level else f"{error.mean():.3g} apart on average"
        return None if error.max(initial=0) < 1e-5 else f"up to {error.max():.3g} apart"
    if isinstance(real, numbers.Real) and isinstance(ours, numbers.Real):
        agrees = ours == (
            pytest.approx(real, rel=0.02) if is_near else pytest.approx(real, abs=1e-9)
        )
        return None if agrees else f"{ours}, not {real}"
    return None if ours == real else f"{ours!r:.60}, not {real!r:.60}"


def difference_at(name, call, ours, real):
    is_near = call.startswith("near") or name in DEEP_FILES
    return difference(ours, real, is_near, "duration_seconds" if name in UNEVEN_FILES else None)


@pytest.mark.parametrize("library", CALLS)
def test_the_drop_in_gives_what_the_real_library_gives(library, tmp_path):
    jobs = [(kind, name, call) for kind, name in FILES for call in CALLS[library][kind]]
    jobs = [job for job in jobs if not is_fault_of_real(library, *job)]
    results = [results_of(library, jobs, tmp_path, is_real=is_real) for is_real in (False, True)]
    differences = [
        f"{name} | {call} | {text}"
        for (_, name, call), ours, real in zip(jobs, *results, strict=True)
        if (text := difference_at(name, call, ours, real))
    ]
    assert not differences, "\n".join(differences)
