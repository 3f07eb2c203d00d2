"""Decodes seeded corruptions of the test media, and prints each seed that ends badly.

Usage: python corruption.py FIRST_SEED COUNT
"""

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
    decoder = avdec.AVDecoder(
        content,
        output="numpy",
        threads=rng.choice([1, 1, 2]),
        on_damage=rng.choice(["raise", "previous"]),
        limits=avdec.Limits(max_output_bytes=MEMORY_CAP_BYTES // 4),
    )
    for call in (
        lambda: decoder.frames(num=5, width=32, height=32),
        lambda: decoder.audio(0.5, 1),
        lambda: decoder.get_metadata(get_audio_num_samples=True),
        lambda: decoder.info,
        lambda: decoder.clip(1, 1, num=3, sample_rate=8000, channels=1),
        lambda: decoder.frames(num=3, tolerance=1),
        lambda: decoder.get_frames(),
        lambda: pickle.loads(pickle.dumps(decoder)).frames([-1]),
    ):
        try:
            call()
        except avdec.AVDecError as error:
            if type(error).__name__ == "InternalError":
                raise


def main(first_seed, count):
    if "asan" not in os.environ.get("LD_PRELOAD", ""):  # which reserves terabytes of addresses
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    faulthandler.enable()
    paths, failures = media_files(), 0
    for seed in range(first_seed, first_seed + count):
        rng = random.Random(seed)
        path = rng.choice(paths)
        print(seed, path.name, flush=True)
        faulthandler.dump_traceback_later(SECONDS_PER_CASE, exit=True)
        try:
            exercise(corrupt(path.read_bytes(), rng), rng)
        except Exception:
            failures += 1
            print(f"seed {seed}, {path.name}: {traceback.format_exc(-3)}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
