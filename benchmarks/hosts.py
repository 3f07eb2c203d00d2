"""Each host's speed with avdec beside that with its own decoder.

After `make hosts`: PYTHONPATH=tests build/hosts/bin/python -m benchmarks.hosts
"""

import tempfile

from hosts.running import make_data, run

from benchmarks.figures import Spread

_PROGRAMS = (
    "datasets_video",
    "datasets_audio",
    "transformers_video",
    "transformers_audio",
    "lerobot",
    "qwen_omni",
    "lhotse",
    "torchaudio",
)
_TURNS, _ROUNDS = 3, 7

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make_data(folder)
        for name in _PROGRAMS:
            seconds = [
                run(name, folder, uses_avdec=uses_avdec, rounds=_ROUNDS)[1]
                for uses_avdec in (True, False) * _TURNS
            ]
            speedups = [own / ours for ours, own in zip(seconds[::2], seconds[1::2], strict=True)]
            print(f"{name:20}{Spread.of(speedups)}")
