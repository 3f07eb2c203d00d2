"""The transform that gives a sample Whisper's input features (docs/whisper.md)."""

from __future__ import annotations

import contextlib
import dataclasses
import warnings
import weakref
from collections import deque
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from avdec._base.arguments import checked_integer, checked_positive
from avdec._base.core import native
from avdec._base.url_secrets import without_secrets

_WINDOW_SAMPLES, _HOP_SAMPLES = 400, 160
_MOST_MELS = 256
_INT16_STEP = np.float32(2**-15)
_LARGEST_SPARE_BYTES = 2 << 20

# A batch's features are freed together, so malloc would give their pages back to the kernel.
# Faulting them in again takes as long as computing the features.
_spares: deque[bytearray] = deque(maxlen=64)


@dataclasses.dataclass(frozen=True)
class LogMel:
    """A transform that adds Whisper's log-mel features to an audio sample.

    Give it to `AudioDataset` as the `transform`, or call it on a dict of your own. It reads these
    keys of the sample:

    - `audio`: A tensor or an array of shape `(1, samples)`, of any floating-point type or int16.
    - `sample_rate`: The audio's sample rate, which must be 16000.
    - `audio_length`: The number of samples before any padding. If this key is missing, all the
      samples are used.

    It returns a dict with all of the sample's keys and the new key `features`. That is the model's
    `input_features`: a float32 tensor of shape `(n_mels, 100 * seconds)`. The memory of up to 64
    feature tensors that are no longer in use is kept, and reused for later samples.

    Args:
        n_mels: The number of mel bands. Whisper large-v3 and turbo take 128, and the other Whisper
            models take 80.
        seconds: The length of audio that the features cover. Whisper takes 30. Shorter audio is
            padded with silence. Longer audio is cut, as transformers' extractor cuts it, and a
            warning is shown once.

    Raises:
        TypeError: An argument has the wrong type, or the audio is neither floating-point nor int16.
        ValueError: An argument is out of range, or the audio is not 16 kHz mono, or the audio
            contains NaN or infinite values.

    Example:
        >>> sample = {"audio": torch.zeros(1, 32000), "sample_rate": 16000}
        >>> avdec.data.LogMel()(sample)["features"].shape
        torch.Size([80, 3000])
    """

    n_mels: int = 80
    seconds: float = 30
    sample_rate: ClassVar[int] = 16000

    def __post_init__(self) -> None:
        vars(self).update(
            n_mels=checked_integer("n_mels", self.n_mels, 1, _MOST_MELS),
            seconds=checked_positive("seconds", self.seconds),
        )
        if self.seconds < (least := _WINDOW_SAMPLES / self.sample_rate):
            raise ValueError(f"seconds must be at least {least} (one frame), not {self.seconds}")

    def __call__(
        self, sample: Mapping[str, Any], generator: torch.Generator | None = None
    ) -> dict[str, Any]:
        self._check_rate(sample)
        sound, padded_samples = _unpadded_sound(sample), round(self.seconds * self.sample_rate)
        if len(sound) > padded_samples:
            # It names no file, so that Python shows it only once.
            warnings.warn(
                f"LogMel keeps only the first {self.seconds:g} s of a longer recording, so the "
                "model will not hear the rest of its transcript; leave out or split such rows",
                stacklevel=1,
            )
        features = _empty_features(self.n_mels, padded_samples // _HOP_SAMPLES)
        if not native.write_log_mel(features, _as_floats(sound[:padded_samples]), padded_samples):
            raise ValueError(f"the audio of {_name_of(sample)} is NaN, infinite or far too loud")
        return {**sample, "features": torch.from_numpy(features)}

    def _check_rate(self, sample: Mapping[str, Any]) -> None:
        if "sample_rate" not in sample:
            raise ValueError(
                f"LogMel needs audio at {self.sample_rate} Hz, but {_name_of(sample)} has no "
                "'sample_rate' key; add the audio's sample rate under that key"
            )
        if (rate := int(sample["sample_rate"])) != self.sample_rate:
            raise ValueError(
                f"LogMel needs audio at {self.sample_rate} Hz, not {rate}: read the audio with "
                f"sample_rate={self.sample_rate}"
            )


def _empty_features(mel_count: int, frame_count: int) -> NDArray[np.float32]:
    size = mel_count * frame_count * np.float32().itemsize
    if size > _LARGEST_SPARE_BYTES:
        return np.empty((mel_count, frame_count), np.float32)
    memory = bytearray()
    with contextlib.suppress(IndexError):
        memory = _spares.pop()
    if len(memory) != size:
        memory = bytearray(size)
    # Every view, and so every tensor, keeps this array alive.
    features: NDArray[np.float32] = np.ndarray((mel_count, frame_count), np.float32, memory)
    weakref.finalize(features, _spares.append, memory).atexit = False
    return features


def _unpadded_sound(sample: Mapping[str, Any]) -> torch.Tensor:
    audio = torch.as_tensor(sample["audio"])
    if audio.ndim != 2 or len(audio) != 1:
        raise ValueError(
            f"LogMel needs mono audio of shape (1, samples), not {tuple(audio.shape)}: read the "
            "audio with channels=1"
        )
    held = audio.shape[1]
    return audio[0, : checked_integer("audio_length", sample.get("audio_length", held), 0, held)]


def _as_floats(sound: torch.Tensor) -> NDArray[np.float32]:
    """By NumPy, since torch would spread the work over threads."""
    if sound.dtype == torch.bfloat16:  # the upper half of a float32
        halves: NDArray[np.int16] = sound.view(torch.int16).numpy()
        return (halves.astype(np.int32) << 16).view(np.float32)
    if sound.dtype == torch.int16:
        floats: NDArray[np.float32] = sound.numpy() * _INT16_STEP
        return floats
    if not sound.is_floating_point():
        raise TypeError(f"LogMel needs floating-point or int16 audio, not {sound.dtype}")
    return np.ascontiguousarray(sound.numpy(), np.float32)


def _name_of(sample: Mapping[str, Any]) -> str:
    return without_secrets(str(sample.get("path", "the sample")))
