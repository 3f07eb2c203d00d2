"""Each library's good ways to read sound as float32. Every way opens the file afresh."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.check import Output
from benchmarks.request import BATCH_SIZE, Request

_LOSSY_PREROLL_SAMPLES = 4096
_INT16_STEP = np.float32(2**-15)


def _as_floats(samples: np.ndarray) -> Output:
    return Output(samples * _INT16_STEP if samples.dtype == np.int16 else samples)


def avdec_audio(request: Request) -> Output:
    import avdec

    with avdec.AVDecoder(request.path) as decoder:
        return Output(decoder.audio(*() if request.is_whole else request.seconds).data)


def avdec_resampled(request: Request) -> Output:
    import avdec

    with avdec.AVDecoder(request.path) as decoder:
        return Output(decoder.audio(sample_rate=request.new_sample_rate, resampler="high").data)


def avdec_duration(request: Request) -> Output:
    import avdec

    with avdec.AVDecoder(request.path) as decoder:
        return Output(decoder.info.audio.duration)


def torchcodec_audio(request: Request, decoder_name: str, library: str = "torchcodec") -> Output:
    """tensorcodec has the same interface."""
    decoder = getattr(importlib.import_module(f"{library}.decoders"), decoder_name)(request.path)
    if request.is_whole:
        return Output(decoder.get_all_samples().data)
    # Its clock counts an MP3's encoder delay.
    origin = getattr(decoder.metadata, "begin_stream_seconds_from_header", None) or 0
    start, end = request.seconds
    return Output(decoder.get_samples_played_in_range(origin + start, origin + end).data)


def energon_audio(request: Request) -> Output:
    from megatron.energon.av import AVDecoder

    with request.path.open("rb") as file:
        clips, _ = AVDecoder(file, True).get_audio_clips([request.seconds])
    return _as_floats(clips[0].numpy())


def pyav_audio(request: Request) -> Output:
    import av

    with av.open(request.path) as container:
        stream, frames = container.streams.audio[0], []
        origin, tick_samples = stream.start_time or 0, stream.time_base * request.sample_rate
        preroll = 0 if stream.codec_context.codec.lossless else _LOSSY_PREROLL_SAMPLES
        if (earliest := request.indices[0] - preroll) > 0:
            container.seek(origin + int(earliest / tick_samples), stream=stream)
        for frame in container.decode(stream):
            if not frames:
                first = end = round((frame.pts - origin) * tick_samples)
            frames.append(frame)
            if (end := end + frame.samples) > request.indices[-1]:
                break
        samples = np.concatenate([frame.to_ndarray() for frame in frames], axis=1)
        if not frame.format.is_planar:
            samples = samples.reshape(-1, stream.channels).T
    return _as_floats(samples[:, request.indices[0] - first : request.indices[-1] + 1 - first])


def soundfile_audio(request: Request, dtype: str = "float32") -> Output:
    """NumPy may turn int16 into floats faster than libsndfile does."""
    import soundfile

    with soundfile.SoundFile(request.path) as file:
        if not request.is_whole:
            file.seek(request.indices[0])
        samples = file.read(-1 if request.is_whole else len(request.indices), dtype, always_2d=True)
    return _as_floats(samples.T)


def soundfile_duration(request: Request) -> Output:
    """`soundfile.info` would also fetch descriptions."""
    import soundfile

    with soundfile.SoundFile(request.path) as file:
        return Output(file.frames / file.samplerate)


def pedalboard_duration(request: Request) -> Output:
    from pedalboard.io import ReadableAudioFile

    with ReadableAudioFile(str(request.path)) as file:
        return Output(file.duration)


def sphn_duration(request: Request) -> Output:
    import sphn

    return Output(sphn.FileReader(str(request.path)).duration_sec)


def pedalboard_audio(request: Request) -> Output:
    from pedalboard.io import ReadableAudioFile

    with ReadableAudioFile(str(request.path)) as file:
        if not request.is_whole:
            file.seek(request.indices[0])
        return Output(file.read(file.frames if request.is_whole else len(request.indices)))


def sphn_audio(request: Request) -> Output:
    import sphn

    if request.is_whole:
        return Output(sphn.read(str(request.path))[0])
    # It rounds times down, so each is given half a sample late.
    start, count = request.indices[0] + 0.5, len(request.indices) + 0.5
    rate = request.sample_rate
    return Output(sphn.read(str(request.path), start / rate, count / rate)[0])


def soxr_resampled(request: Request, read: Callable[[Request], Output]) -> Output:
    import soxr

    rates = request.sample_rate, request.new_sample_rate
    return Output(soxr.resample(read(request).data.T, *rates, quality="HQ").T)


@functools.cache
def _recording(path: Path, uses_avdec: bool) -> Any:
    """What a manifest holds. Only the first turn pays for it."""
    import lhotse

    if uses_avdec:
        from avdec.lhotse import AvdecBackend

        lhotse.set_current_audio_backend(AvdecBackend())
    return lhotse.Recording.from_file(path)


def lhotse_audio(request: Request, uses_avdec: bool) -> Output:
    return Output(_recording(request.path, uses_avdec).load_audio())


@contextlib.contextmanager
def avdec_features(request: Request) -> Iterator[Callable[[], Output]]:
    from avdec.data import AudioDataset, ClipLoader, LogMel

    files = sorted(request.path.iterdir())
    dataset = AudioDataset(
        files, sample_rate=LogMel.sample_rate, transform=LogMel(), on_error="raise"
    )

    def run() -> Output:
        for batch in ClipLoader(dataset, BATCH_SIZE, shuffle=False, threads=request.threads):
            features = batch["features"]
        return Output(features)

    yield run


@contextlib.contextmanager
def transformers_features(request: Request, is_batched: bool) -> Iterator[Callable[[], Output]]:
    import soundfile
    import torch
    from transformers import WhisperFeatureExtractor

    files = sorted(request.path.iterdir())
    extractor = partial(
        WhisperFeatureExtractor(), sampling_rate=request.sample_rate, return_tensors="pt"
    )

    def run() -> Output:
        for first in range(0, len(files), BATCH_SIZE):
            sounds = [soundfile.read(f, dtype="float32")[0] for f in files[first:][:BATCH_SIZE]]
            if is_batched:
                features = extractor(sounds).input_features
            else:
                features = torch.cat([extractor(sound).input_features for sound in sounds])
        return Output(features)

    yield run


_READERS = {
    "soundfile": soundfile_audio,
    "soundfile as int16": partial(soundfile_audio, dtype="int16"),
    "pedalboard": pedalboard_audio,
    "sphn": sphn_audio,
}
SOXR_WAYS = {
    ("soxr", f"HQ, after {name}"): partial(soxr_resampled, read=read)
    for name, read in _READERS.items()
}
AUDIO_WAYS: dict[tuple[str, str], Callable[[Request], Output]] = {
    ("avdec", "audio"): avdec_audio,
    ("avdec", "audio, of the original"): avdec_audio,
    ("avdec", "resampler='high'"): avdec_resampled,
    ("avdec", "duration"): avdec_duration,
    ("avdec", "in lhotse"): partial(lhotse_audio, uses_avdec=True),
    ("lhotse", "default backend"): partial(lhotse_audio, uses_avdec=False),
    ("torchcodec", "AudioDecoder"): partial(torchcodec_audio, decoder_name="AudioDecoder"),
    ("torchcodec", "WavDecoder"): partial(torchcodec_audio, decoder_name="WavDecoder"),
    ("tensorcodec", "AudioDecoder"): partial(
        torchcodec_audio, decoder_name="AudioDecoder", library="tensorcodec"
    ),
    ("energon", "get_audio_clips"): energon_audio,
    ("pyav", "audio"): pyav_audio,
    ("soundfile", "read"): soundfile_audio,
    ("soundfile", "read as int16"): _READERS["soundfile as int16"],
    ("soundfile", "duration"): soundfile_duration,
    ("pedalboard", "duration"): pedalboard_duration,
    ("sphn", "duration"): sphn_duration,
    ("pedalboard", "read"): pedalboard_audio,
    ("sphn", "read"): sphn_audio,
    **SOXR_WAYS,
}
# These are set up before they are timed.
FEATURE_WAYS = {
    ("avdec", "LogMel"): avdec_features,
    ("transformers", "soundfile, by the batch"): partial(transformers_features, is_batched=True),
    ("transformers", "soundfile, by the file"): partial(transformers_features, is_batched=False),
}
