"""Decodes seeded corruptions of the test media, and prints each seed that ends badly.

Each case has a line on stdout: its seed, its file and the calls that gave a result.

Usage: python corruption.py FIRST_SEED COUNT
"""

import contextlib
import faulthandler
import os
import pickle
import random
import resource
import sys
import traceback
from pathlib import Path

import avdec

DATA = Path(__file__).resolve().parent.parent / "data"
NOT_MEDIA = (".tsv", ".py", ".md")
MEMORY_CAP_BYTES = 3 << 30
SECONDS_PER_CASE = 60
# What bad input may raise. Any other AVDecError is a bug of ours.
REFUSALS = (avdec.InvalidMediaError, avdec.DamagedMediaError, avdec.NoStreamError, avdec.LimitError)
CALLS = {
    "frames": lambda decoder: decoder.frames(num=5, width=32, height=32),
    "audio": lambda decoder: decoder.audio(0.5, 1),
    "get_metadata": lambda decoder: decoder.get_metadata(get_audio_num_samples=True),
    "info": lambda decoder: decoder.info,
    "clip": lambda decoder: decoder.clip(1, 1, num=3, sample_rate=8000, channels=1),
    "tolerance": lambda decoder: decoder.frames(num=3, tolerance=1),
    "get_frames": lambda decoder: decoder.get_frames(),
    "pickle": lambda decoder: pickle.loads(pickle.dumps(decoder)).frames([-1]),
}


def media_files():
    paths = [*DATA.glob("*.*"), *DATA.glob("variants/*.*")]
    return sorted(path for path in paths if path.suffix not in NOT_MEDIA)


def corrupt(content, rng):
    data = bytearray(content)
    if rng.random() < 0.25:
        return data[: rng.randrange(len(data))]
    # Most of the structure lies near the ends.
    low, high = rng.choice([(0, 200), (0, 3000), (-3000, 0), (0, len(data))])
    for _ in range(rng.choice([1, 2, 8, 40])):
        at = rng.randrange(low, high) % len(data)
        size = min(rng.choice([1, 1, 1, 4, 4, 300]), len(data) - at)
        data[at : at + size] = rng.choice([bytes(size), b"\xff" * size, rng.randbytes(size)])
    return data


def exercise(content, rng):
    """Returns the names of the calls that gave a result."""
    decoder = avdec.AVDecoder(
        content,
        output="numpy",
        threads=rng.choice([1, 1, 2]),
        on_damage=rng.choice(["raise", "previous"]),
        limits=avdec.Limits(max_output_bytes=MEMORY_CAP_BYTES // 4),
    )
    answered = []
    for name, call in CALLS.items():
        with contextlib.suppress(*REFUSALS):
            if call(decoder) is not None:
                answered.append(name)
    return answered


def main(first_seed, count):
    if "asan" not in os.environ.get("LD_PRELOAD", ""):  # which reserves terabytes of addresses
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    faulthandler.enable()
    paths, failures = media_files(), 0
    for seed in range(first_seed, first_seed + count):
        rng = random.Random(seed)
        path = rng.choice(paths)
        print(seed, path.name, end=" ", flush=True)
        faulthandler.dump_traceback_later(SECONDS_PER_CASE, exit=True)
        try:
            print(*exercise(corrupt(path.read_bytes(), rng), rng))
        except Exception:
            failures += 1
            print()
            print(f"seed {seed}, {path.name}: {traceback.format_exc(-3)}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
