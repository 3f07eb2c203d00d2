"""Each host's speed with avdec beside that with its own decoder.

After `make hosts`: PYTHONPATH=tests build/hosts/bin/python -m benchmarks.hosts
"""

import tempfile

from hosts.running import make_data, run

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
_TURNS, _ROUNDS = 2, 7

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make_data(folder)
        for name in _PROGRAMS:
            seconds = [
                run(name, folder, uses_avdec=uses_avdec, rounds=_ROUNDS)[1]
                for uses_avdec in (True, False) * _TURNS
            ]
            ours, own = min(seconds[::2]), min(seconds[1::2])
            print(f"{name:20}{ours * 1e3:8.1f} ms, its own {own * 1e3:8.1f} ms: {own / ours:.2f}x")
