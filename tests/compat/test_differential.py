"""The same calls through each real library and its drop-in, on every stored file."""

import numbers
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from compat.calls import CALLS
from compat.real_faults import DEEP_FILES, UNEVEN_FILES, is_fault_of_real
from support.peers import link_ffmpeg
from support.reference import manifest
from support.sound import encode_audio

pytestmark = pytest.mark.integration

INTACT = [row for row in manifest() if row["state"] == "intact"]
FILES = [
    ("once", "h264_b_pyramid_aac.mp4"),
    *(("video", row["file"]) for row in INTACT if int(row["video_frames"])),
    *(("audio", row["file"]) for row in INTACT if int(row["audio_samples"])),
]

NAMES_JOB = "audio", "wav_plain.wav", "own_names()"
MANUAL = Path(__file__).parents[2] / "docs" / "migration.md"
# Only the decoder knows the speakers of AAC, AC-3 and Vorbis, and nothing knows Matroska's PCM's.
LAYOUTS = {
    ("pcm_s16le", "wav"): "mono stereo downmix 2.1 3.0 3.0(back) 3.1 4.0 quad quad(side) 4.1 5.0 "
    "5.1(side) 6.0 hexagonal 6.1 7.0 7.1 7.1(wide) octagonal",
    ("flac", "flac"): "3.0 quad 5.0(side) 5.1 6.1",
    ("aac", "adts"): "3.0 4.0 5.0",
    ("ac3", "ac3"): "3.0 quad(side) 3.1",
    ("pcm_s16le", "matroska"): "3.0 quad",
}


def write_layouts(folder):
    for (codec, container), layouts in LAYOUTS.items():
        for layout in layouts.split():
            path = folder / f"{layout}-{codec}.{container}"
            path.write_bytes(encode_audio(codec, container, seconds=0.2, layout=layout))
            yield "layout", str(path)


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


def name_differences(library, ours, real):
    """Each name works with the real one's parameters, or the manual lists it, and only then."""
    assert len(real) > 200, real
    section = MANUAL.read_text().partition(f"### Names that the {library} drop-in lacks")[2]
    listed = set(re.findall(r"`([\w.]+(?:\(\))?)`", section.partition("\n#")[0]))
    needed = {"NotImplementedError"}
    for name, parameters in real.items():
        if name not in ours:  # A module or a class stands for all that it holds.
            entries = {entry for entry in listed if f".{entry}." in f".{name}."}
        elif parameters not in (None, ours[name]):
            entries = listed & {f"{name.rpartition('.')[2]}()"}
        else:
            continue
        needed |= entries
        if not entries:
            yield f"{name}: {ours.get(name, 'missing')}, not {parameters}, and not in the manual"
    for entry in listed - needed:
        yield f"the manual lists {entry}, which works or is not the library's"


@pytest.mark.parametrize("library", CALLS)
def test_the_drop_in_has_the_real_librarys_names_and_results(library, tmp_path):
    files = [*FILES, *write_layouts(tmp_path)]
    jobs = [(kind, name, call) for kind, name in files for call in CALLS[library][kind]]
    jobs = [job for job in jobs if not is_fault_of_real(library, *job)]
    results = [
        results_of(library, [*jobs, NAMES_JOB], tmp_path, is_real=is_real)
        for is_real in (False, True)
    ]
    differences = [*name_differences(library, *(each.pop() for each in results))]
    differences += [
        f"{name} | {call} | {text}"
        for (_, name, call), ours, real in zip(jobs, *results, strict=True)
        if (text := difference_at(name, call, ours, real))
    ]
    assert not differences, "\n".join(differences)
