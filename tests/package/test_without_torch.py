"""A light install: NumPy output and every command work, and tensors say what to install."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.reference import DATA, reference

pytestmark = pytest.mark.integration

VIDEO = DATA / "samples" / "sync.mp4"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs a Python that sees only the packages of a light install."""
    folder = tmp_path_factory.mktemp("light")
    for name in "avdec", "av", "numpy", "PIL", "tqdm", "typing_extensions":
        path = Path(importlib.util.find_spec(name).origin)
        path = path.parent if path.name == "__init__.py" else path
        (folder / path.name).symlink_to(path)
        for libraries in path.parent.glob("pillow.libs" if name == "PIL" else f"{name}.libs"):
            (folder / libraries.name).symlink_to(libraries)

    def run(*arguments, cwd, **variables):
        environment = os.environ | {"PYTHONPATH": str(folder)} | variables
        command = [sys.executable, "-S", *arguments]
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    return run


def test_numpy_output(python, tmp_path):
    program = f"""
import avdec, numpy as np
decoder = avdec.AVDecoder({str(VIDEO)!r}, output="numpy")
np.save("frames.npy", decoder.frames(layout="NHWC").data)
(clip,) = avdec.random_clips(decoder, 0.5, num=2, sample_rate=16000, dtype="float16")
print(clip.video.data.dtype, clip.audio.data.shape[1])
"""
    result = python("-c", program, cwd=tmp_path)
    assert result.stdout.split() == ["float16", "8000"], result.stderr
    assert np.array_equal(np.load(tmp_path / "frames.npy"), reference(VIDEO).frames)


def test_every_command(python, tmp_path):
    def avdec(*arguments, **variables):
        result = python("-m", "avdec", *arguments, cwd=tmp_path, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "h264" in avdec("probe", VIDEO)
    avdec("check", VIDEO)
    avdec("pack", VIDEO, "--output_dir", "copies", "--num_workers", "1")
    assert (tmp_path / "copies" / "sync.mp4").exists()
    for form in "pt", "mp4":
        avdec("preencode", VIDEO, "--output_dir", form, "--format", form, "--num_workers", "1")
        avdec("status", form)
        avdec("sheet", f"{form}/sync", "-o", f"{form}.png")
    avdec("sheet", VIDEO, "-o", "video.png", AVDEC_TRACE="traces")
    assert len(list(tmp_path.glob("*.png"))) == 3
    assert "sync.mp4" in avdec("replay", "traces")


@pytest.mark.parametrize(
    "statement",
    [
        "avdec.AVDecoder(video).frames([0])",
        "avdec.AVDecoder(video).audio()",
        "avdec.AVDecoder(video).frames([0], dtype='bfloat16')",
        "avdec.AVDecoder(video).get_clips(video_clip_ranges=[(0, 1)])",
        "avdec.data.ClipDataset",
        "avdec.qwen.fetch_video({'video': video})",
    ],
)
def test_tensors_say_what_to_install(statement, python, tmp_path):
    result = python("-c", f"import avdec; video = {str(VIDEO)!r}; {statement}", cwd=tmp_path)
    assert "pip install torch" in result.stderr.splitlines()[-1]
