"""Recordings of noise, so that a stretch shows which file and which place it is from."""

import io
import json
import wave

import numpy as np
import torch

RATE = 8000


def noise(number, seconds, rate=RATE, channels=1):
    """int16 (channels, samples), without a zero that could pass for padding."""
    shape = channels, round(seconds * rate)
    return np.random.default_rng(number).integers(1, 20_000, shape).astype(np.int16)


def wav(samples, rate=RATE):
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((len(samples), 2, rate, 0, "NONE", ""))
        file.writeframes(samples.T.astype("<i2").tobytes())
    return data.getvalue()


def write_recordings(folder, all_seconds):
    """`000.wav` and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, seconds in enumerate(all_seconds):
        (folder / f"{number:03}.wav").write_bytes(wav(noise(number, seconds)))
    return folder


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def as_floats(samples):
    return torch.from_numpy(samples / np.float32(32768))


def assert_right(batch):
    """Each sound of a batch of `write_recordings` is its row's, followed by zeros."""
    for audio, length, start, path in zip(
        *(batch[key] for key in ("audio", "audio_length", "start", "path")), strict=True
    ):
        first, length = round(float(start) * RATE), int(length)
        expected = noise(int(path[-7:-4]), (first + length) / RATE)[:, first:]
        assert length and audio[:, :length].equal(as_floats(expected))
        assert not audio[:, length:].any()
