"""Runs a program of programs.py with avdec, or with the host's own decoder."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from support.peers import link_ffmpeg

_HERE = Path(__file__).resolve().parent
_OWN = Path(sys.prefix, "own")  # torchcodec and ffmpeg, from build_support/hosts_env.sh


def _own_variables(scratch):
    return {
        "PYTHONPATH": str(_OWN),
        "PATH": f"{_OWN / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "LD_LIBRARY_PATH": link_ffmpeg(Path(scratch)),
    }


def make_data(folder):
    with tempfile.TemporaryDirectory() as scratch:
        variables = os.environ | _own_variables(scratch)
        subprocess.run(
            [sys.executable, _HERE / "make_data.py"], cwd=folder, env=variables, check=True
        )


def run(name, folder, *, uses_avdec, rounds=1):
    """Its result, and the seconds of its best round. avdec gets no torchcodec and no ffmpeg."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "result")
        command = [sys.executable, _HERE / "programs.py", name, output, str(rounds)]
        variables = {"USES_AVDEC": "1", "PATH": scratch} if uses_avdec else _own_variables(scratch)
        if uses_avdec and name not in ("lhotse", "qwen_omni"):
            command = [sys.executable, "-m", "avdec", "run", "--", *command]
        variables["HF_DATASETS_CACHE"] = scratch
        subprocess.run(command, cwd=folder, env=os.environ | variables, check=True)
        return pickle.loads(output.read_bytes())
