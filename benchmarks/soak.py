"""Opens, uses and drops decoders over good and bad files, and watches memory and descriptors."""

import argparse
import contextlib
import ctypes
import gc
import io
import os
import pickle
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import avdec
from avdec._catalog.files import MEDIA_SUFFIXES, find_files

_MOST_GROWTH_BYTES = 10**7
_DAMAGED_COPIES = 3
_REPORTS = 10

_USES: list[Callable[[avdec.AVDecoder, random.Random], object]] = [
    lambda decoder, rng: decoder.info,
    lambda decoder, rng: decoder.get_metadata(),
    lambda decoder, rng: decoder.frames([rng.randrange(12)], width=32, height=32),
    lambda decoder, rng: decoder.frames(num=2, tolerance=5, short_side=24, precise=True),
    lambda decoder, rng: decoder.frames([-1]),
    lambda decoder, rng: next(decoder.iter_frames(2), None),  # dropped halfway
    lambda decoder, rng: decoder.audio(start := rng.random(), start + 0.05),
    lambda decoder, rng: decoder.clip(0, 0.1, num=2, sample_rate=16000, channels=1),
    lambda decoder, rng: (decoder.export_index(), pickle.loads(pickle.dumps(decoder)).num_frames),
]


def damaged(data: bytes, rng: random.Random) -> bytes:
    """Cut short, or with some bytes changed."""
    if not data or rng.random() < 0.3:
        return data[: rng.randint(0, len(data))]
    changed = bytearray(data)
    for _ in range(rng.choice([1, 10, 100])):
        changed[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(changed)


def one_round(path: Path, rng: random.Random) -> str:
    """Returns "ok", or the name of the error that a bad file or request may raise."""
    with contextlib.ExitStack() as stack:
        source = rng.choice(
            [
                lambda: path,
                path.read_bytes,
                lambda: stack.enter_context(path.open("rb")),
                lambda: io.BufferedReader(io.BytesIO(path.read_bytes())),  # read through Python
            ]
        )()
        decoder = avdec.AVDecoder(
            source,
            suppress_warnings=True,
            output="numpy",
            threads=2 if rng.random() < 0.1 else 1,
            on_damage=rng.choice(["raise", "previous"]),
            timeout=30,
        )
        if rng.random() < 0.5:  # the others are only dropped
            stack.enter_context(decoder)
        try:
            rng.choice(_USES)(decoder, rng)
        except (avdec.AVDecError, IndexError) as error:
            return type(error).__name__
    return "ok"


def usage() -> tuple[int, int]:
    """Resident bytes and open descriptors, once garbage and free pages are given back."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir("/proc/self/fd"))


def soak(paths: list[Path], rounds: int, warm_up: int, rng: random.Random) -> bool:
    outcomes: Counter[str] = Counter()
    began = time.monotonic()
    for number in range(-warm_up, rounds + 1):
        if number == 0:
            memory, descriptors = usage()
            print(f"after {warm_up:,} to warm up: {memory / 1e6:.1f} MB, {descriptors} descriptors")
            continue
        path = rng.choice(paths)
        try:
            outcomes[one_round(path, rng)] += 1
        except Exception as error:
            error.add_note(f"in round {number}, on {path.name}")
            raise
        if number > 0 and (number % max(1, rounds // _REPORTS) == 0 or number == rounds):
            memory_now, descriptors_now = usage()
            growth, leaked = memory_now - memory, descriptors_now - descriptors
            change = f"{growth / 1e6:+.1f} MB, {leaked:+} descriptors"
            print(f"{number:9,} rounds: {change} ({time.monotonic() - began:.0f} s)", flush=True)
    print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common()))
    return growth < _MOST_GROWTH_BYTES and leaked <= 0 and "InternalError" not in outcomes


def main(command_line: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    default = Path(__file__).parent.parent / "tests" / "data"
    parser.add_argument("folder", nargs="?", type=Path, default=default, help="(tests/data)")
    parser.add_argument("--rounds", type=int, default=100_000, help="(%(default)s)")
    parser.add_argument("--warm-up", type=int, default=5000, help="rounds (%(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(command_line)
    if arguments.rounds < 1 or arguments.warm_up < 0:
        parser.error("--rounds must be at least 1, and --warm-up at least 0")
    found = find_files(str(arguments.folder), MEDIA_SUFFIXES) if arguments.folder.is_dir() else ()
    if not (originals := [Path(path) for path in found]):
        parser.error(f"there are no media files in {arguments.folder}")

    rng = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        copies = []
        for number, original in enumerate(originals * _DAMAGED_COPIES):
            copies.append(Path(folder, f"{number}-{original.name}"))
            copies[-1].write_bytes(damaged(original.read_bytes(), rng))
        paths = originals * _DAMAGED_COPIES + copies
        is_steady = soak(paths, arguments.rounds, arguments.warm_up, rng)
    print("passed" if is_steady else "FAILED: 10 MB more, a descriptor more or an InternalError")
    return int(not is_steady)


if __name__ == "__main__":
    sys.exit(main())
