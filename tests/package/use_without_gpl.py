"""Uses avdec in a conda environment whose FFmpeg has no GPL code. `make lgpl-test` runs this."""

import contextlib
import io
import json
import os
import re
import shutil
import sys
from pathlib import Path

import avdec
from avdec._cli import main

SAMPLES = Path(__file__).resolve().parents[1] / "data" / "samples"


def run(command):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        return main(command.split()), errors.getvalue()


def check_commands():
    for command in (
        "probe videos/sync.mp4",
        "sheet videos/sync.mp4 -o sheet.png",
        "check videos",
        "pack videos --output_dir av1 --codec av1 --num_workers 1",
        "pack videos/sync.mp4 --output_dir flac --no_video --num_workers 1",
        "preencode videos --output_dir cache --num_workers 1",
    ):
        status, errors = run(command)
        assert status == 0, (command, errors)
    assert avdec.AVDecoder("av1/sync.mp4").num_frames == 100

    for command, remedy in (
        ("pack videos --output_dir nothing", "--codec av1"),
        ("preencode videos --output_dir nothing --format mp4", "--format pt"),
    ):
        status, errors = run(command)
        assert status == 2 and remedy in errors and not Path("nothing").exists(), (command, errors)


def check_writing():
    clip = avdec.AVDecoder("videos/sync.mp4", output="numpy").clip(0, 1, fps=25)
    avdec.write("written.mp4", clip, fps=25, codec="av1")
    assert avdec.AVDecoder("written.mp4").num_frames == 25
    try:
        avdec.write("nothing.mp4", clip, fps=25)
    except ValueError as error:
        assert 'codec="av1"' in str(error)
    else:
        raise AssertionError("this FFmpeg has x264")


def loaded_licences():
    """By conda package, or by file for a library that no package owns."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    loaded = {Path(line.split(maxsplit=5)[5]) for line in lines if ".so" in line}
    prefix = Path(sys.prefix).resolve()
    owners = {}
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        for file in package["files"]:
            owners[prefix / file] = package["name"], package["license"]
    return dict(owners.get(path, (path.name, "")) for path in loaded)


def check_licences():
    licences = loaded_licences()
    assert licences["ffmpeg"].startswith("LGPL")
    for name, licence in sorted(licences.items()):
        if not licence:
            glibc_or_avdec = r"ld-linux|lib(c|dl|m|mvec|pthread|resolv|rt|util)\.so|_native_ffmpeg"
            assert re.match(glibc_or_avdec, name), f"the licence of {name} is unknown"
        elif re.search(r"(?<!L)GPL", licence):
            print(f"{name}: {licence}")
            has_other_choice = any(not re.match("A?GPL", each) for each in licence.split(" OR "))
            assert has_other_choice or "WITH GCC-exception" in licence


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    shutil.copytree(SAMPLES, "videos")
    check_commands()
    check_writing()
    check_licences()
    print("avdec works, and has loaded no library that is under the GPL alone.")
