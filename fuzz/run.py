"""Builds and runs the fuzzers: libFuzzer for the C++ parsers, Hypothesis for the Python readers.

Needs clang with libFuzzer (Debian: clang and libclang-rt-dev). Findings land in build/fuzz/.
"""

from __future__ import annotations

import argparse
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import seeds

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "fuzz"
_INPUT = ["io/input.cpp", "io/blank_ranges.cpp", "base/watch.cpp"]
_CLASSIFIERS = ["bitstream/*.cpp", "ffmpeg/classifier_choice.cpp"]
_MP4 = ["demux/mp4_*.cpp", "demux/movie_fragment.cpp", "demux/long_track.cpp"]
_MP4 += ["io/read_window.cpp", *_INPUT]
SOURCES = {
    "mp4_tables": ["demux/mp4_tables.cpp", "demux/long_track.cpp", *_INPUT],
    "mp4_fragments": _MP4,
    "mp4_survey": _MP4,
    "matroska_blocks": [
        "demux/matroska_*.cpp",
        "index/packet_skimmer.cpp",
        *_CLASSIFIERS,
        "io/read_window.cpp",
        *_INPUT,
    ],
    "classifiers": _CLASSIFIERS,
    "audio_headers": [
        "demux/wav_header.cpp",
        "demux/mp3_*.cpp",
        "io/read_window.cpp",
        "audio/flac_frames.cpp",
        "audio/ogg_links.cpp",
        "audio/opus_packets.cpp",
        "audio/vorbis_setup.cpp",
        *_INPUT,
    ],
    "flac_frames": [
        *(
            f"audio/flac_{name}.cpp"
            for name in ("checksum", "decoder", "frames", "map", "*_kernels")
        ),
        "demux/flac_header.cpp",
        "io/read_window.cpp",
        *_INPUT,
    ],
    "sound_walks": [
        "audio/stream_walk.cpp",
        "audio/stretch_reader.cpp",
        "audio/misfit_finder.cpp",
        "audio/opus_packets.cpp",
        "audio/vorbis_setup.cpp",
        "demux/matroska_elements.cpp",
        "demux/matroska_walk.cpp",
        "demux/ogg_walk.cpp",
        "demux/ogg_crc.cpp",
        "io/read_window.cpp",
        *_INPUT,
    ],
    "index_loader": [
        "audio/audio_index.cpp",
        "index/video_index*.cpp",
        "video/damage_map.cpp",
        "video/plan.cpp",
        "video/schedule.cpp",
        "video/tolerance.cpp",
    ],
}
FLAGS = [
    *("-std=c++20", "-O1", "-g", "-D_GLIBCXX_ASSERTIONS", "-fno-sanitize-recover=all"),
    "-fsanitize=fuzzer,address,undefined",
]


def build(name: str) -> Path:
    sources = [path for pattern in SOURCES[name] for path in (ROOT / "csrc").glob(pattern)]
    headers = runpy.run_path(str(ROOT / "build_support" / "headers.py"))
    folders = headers["include_dirs"](headers["installed_major"]())
    includes = [f"-I{ROOT / 'csrc'}", *(f"-isystem{folder}" for folder in folders)]
    program = BUILD / name
    target = ROOT / "fuzz" / f"{name}.cpp"
    subprocess.run(["clang++", *FLAGS, *includes, target, *sources, "-o", program], check=True)
    return program


def fuzz_native(name: str, seconds: int) -> bool:
    corpus = BUILD / f"{name}-corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(getattr(seeds, name)()):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=16384", "-verbosity=0"]
    options += ["-print_final_stats=1", "-print_funcs=0", f"-artifact_prefix={BUILD / name}-"]
    return subprocess.run([build(name), *options, corpus]).returncode == 0


def fuzz_readers(seconds: int) -> bool:
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--timeout=0",
        "tests/jobs/test_fuzz_readers.py",
    ]
    environment = os.environ | {"AVDEC_FUZZ_SECONDS": str(seconds)}
    return subprocess.run(command, cwd=ROOT, env=environment).returncode == 0


def main() -> int:
    everything = [*SOURCES, "readers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=everything, help=", ".join(everything))
    parser.add_argument("--seconds", type=int, default=300, help="for each fuzzer")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(everything):
        parser.error(f"there is no fuzzer {unknown.pop()}")
    if set(arguments.names) & set(SOURCES) and not shutil.which("clang++"):
        parser.error("clang++ is not installed")
    failed = []
    for name in arguments.names:
        print(f"== {name}", flush=True)
        seconds = arguments.seconds
        if not (fuzz_readers(seconds) if name == "readers" else fuzz_native(name, seconds)):
            failed.append(name)
    print(f"Findings in: {', '.join(failed)}" if failed else "No findings.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
