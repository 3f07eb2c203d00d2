"""Programs as the hosts' users write them, on data that `make_data` writes into a folder.

Each imports and loads what it needs, and returns the function that does the decoding.
`programs.py NAME OUTPUT ROUNDS`, run in that folder, pickles its result and its median time.
"""

import importlib
import os
import pickle
import statistics
import sys
import time

import numpy as np
import torch

VIDEO, SPEECH, SONG, PHOTO = "video.mp4", "speech.mp4", "song.flac", "photo.jpg"
SPREAD = list(range(0, 300, 19))
USES_AVDEC = "USES_AVDEC" in os.environ  # for the two hosts that need a line of code


def _column(kind, values, **options):
    import datasets

    features = datasets.Features({"media": getattr(datasets, kind)(**options)})
    return datasets.Dataset.from_dict({"media": values}, features)


def datasets_video():
    with open(VIDEO, "rb") as file:
        rows = _column("Video", [VIDEO, {"path": None, "bytes": file.read()}])
    return lambda: [[*vars(row["media"].get_frames_at(SPREAD)).values()] for row in rows]


def datasets_audio():
    tone = {"array": np.sin(np.arange(16000) / 9) / 2, "sampling_rate": 16000}
    rows = _column("Audio", [SONG, VIDEO, tone], sampling_rate=16000)
    return lambda: [[row["media"]["array"], row["media"]["sampling_rate"]] for row in rows]


def transformers_video():
    from transformers import Qwen2VLVideoProcessor

    processor = Qwen2VLVideoProcessor()
    return lambda: dict(
        processor(videos=[VIDEO], do_sample_frames=True, fps=2, return_tensors="pt")
    )


def transformers_audio():
    from transformers.audio_utils import load_audio

    return lambda: [load_audio(VIDEO), load_audio(SONG)]


def transformers_image():
    from transformers.image_utils import load_image_as_tensor

    return lambda: load_image_as_tensor(PHOTO)


def whisper():
    from transformers import pipeline
    from transformers.audio_utils import load_audio

    transcribe = pipeline("automatic-speech-recognition", "openai/whisper-tiny")
    return lambda: transcribe(load_audio(SPEECH))["text"]


def _robot(name):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    dataset = LeRobotDataset(f"local/{name}", name, delta_timestamps={"observation.top": [-0.1, 0]})
    assert dataset._video_backend == "torchcodec", "LeRobot has fallen back to PyAV"
    return dataset, np.random.default_rng(0).permutation(len(dataset))[:24].tolist()


def lerobot():
    dataset, order = _robot("rgb")
    return lambda: [dataset[index] for index in order]


def lerobot_workers():
    dataset, order = _robot("depth")
    loader = torch.utils.data.DataLoader(
        dataset, 4, sampler=order, num_workers=2, multiprocessing_context="spawn"
    )
    return lambda: list(loader)


def qwen_omni():
    from qwen_omni_utils import process_mm_info

    if USES_AVDEC:
        importlib.import_module("avdec.qwen").register()
    content = [
        {"type": "video", "video": VIDEO, "video_start": 1.0, "video_end": 9.0},
        {"type": "audio", "audio": "file://" + os.path.abspath(SONG), "audio_end": 2.5},
        {"type": "audio", "audio": np.linspace(0, 1, 32000), "audio_start": 1},
    ]
    return lambda: process_mm_info([{"role": "user", "content": content}], True)


def lhotse():
    import lhotse

    if USES_AVDEC:
        lhotse.set_current_audio_backend(importlib.import_module("avdec.lhotse").AvdecBackend())
    recording = lhotse.Recording.from_file(SONG)
    return lambda: [recording.load_audio(offset=start, duration=3) for start in range(0, 50, 5)]


def torchaudio():
    import torchaudio

    return lambda: [torchaudio.load(VIDEO), torchaudio.load(SONG, 1000, 50_000)]


if __name__ == "__main__":
    name, output, rounds = sys.argv[1:]
    decode, seconds = globals()[name](), []
    for _ in range(int(rounds)):
        start = time.perf_counter()
        result = decode()
        seconds.append(time.perf_counter() - start)
    with open(output, "wb") as file:
        pickle.dump((result, statistics.median(seconds)), file)
