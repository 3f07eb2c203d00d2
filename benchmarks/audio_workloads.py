"""The rows for sound. Their cases are made from `Sounds`, and not from videos."""

import dataclasses
import math
import random
from collections.abc import Iterator
from pathlib import Path

import av

from benchmarks.audio_ways import FEATURE_WAYS, SOXR_WAYS
from benchmarks.cache import Cache
from benchmarks.case import Case, Workload
from benchmarks.copies import packed_sound
from benchmarks.reference import rate_and_length_of
from benchmarks.request import BATCH_SIZE, Request
from benchmarks.sounds import MUSIC_RATE, OPUS_RATE, SPEECH_RATE, Sounds, folder_of_copies

# A loader makes such reads in a row, and one alone is too short to time. So a turn has many.
_MOST_READS, _SECONDS_IN_TURN = 20, 60
_PADDING_SECONDS = 0.1  # by which a header may overstate a length
_BATCHES = 4
_AVDEC = ("avdec", "audio")
_TORCHCODEC = ("torchcodec", "AudioDecoder")
_FFMPEG_PEERS = (
    _TORCHCODEC,
    ("tensorcodec", "AudioDecoder"),
    ("energon", "get_audio_clips"),
    ("pyav", "audio"),
)
_OTHER_PEERS = (("soundfile", "read"), ("pedalboard", "read"), ("sphn", "read"))
_INT16 = ("soundfile", "read as int16")
_PEERS = {
    ".flac": (*_FFMPEG_PEERS, *_OTHER_PEERS, _INT16),
    ".wav": (*_FFMPEG_PEERS, *_OTHER_PEERS, _INT16, ("torchcodec", "WavDecoder")),
    ".mp3": (*_FFMPEG_PEERS, *_OTHER_PEERS),
    ".m4a": (*_FFMPEG_PEERS, ("sphn", "read")),
}


def _reads_in_turn(seconds: float) -> int:
    return min(_MOST_READS, math.ceil(_SECONDS_IN_TURN / seconds))


def whole_reads(path: Path, cache: Cache, **changes: object) -> Request:
    rate, length = rate_and_length_of(path, cache)
    read = Request("audio", path, range(length), sample_rate=rate, is_whole=True)
    read = dataclasses.replace(read, **changes)
    times = _MOST_READS if read.kind == "duration" else _reads_in_turn(length / rate)
    return Request("reads", path, parts=(read,), times=times)


def partial_reads(path: Path, seconds: float, tolerance: float = 0) -> Request:
    """At seeded places, since the cost of a seek depends on where it lands."""
    with av.open(path) as container:
        rate = container.streams.audio[0].rate
        last_start = container.duration / av.time_base - _PADDING_SECONDS - seconds
    firsts = random.Random(0).sample(range(int(last_start * rate)), _reads_in_turn(seconds))
    parts = (
        Request(
            "audio",
            path,
            range(n, n + round(seconds * rate)),
            tolerance=tolerance,
            sample_rate=rate,
        )
        for n in firsts
    )
    return Request("reads", path, parts=tuple(parts))


def read_case(path: Path, seconds: float | None, cache: Cache) -> Case:
    """Of the whole file, if `seconds` is None."""
    if seconds is None:
        return Case(path.name, whole_reads(path, cache), _AVDEC, _PEERS[path.suffix])
    label = f"{seconds} s of {path.name}"
    return Case(label, partial_reads(path, seconds), _AVDEC, _PEERS[path.suffix])


def long_music(sounds: Sounds, suffix: str, cache: Cache) -> Path:
    return sounds.music.file(suffix, MUSIC_RATE, 300, cache)


def _flacs(sounds: Sounds, cache: Cache) -> list[Path]:
    return [sounds.utterance(cache), sounds.music.file("flac", MUSIC_RATE, 30, cache)]


def flac(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    return (read_case(path, None, cache) for path in _flacs(sounds, cache))


def short_reads(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    mp3 = sounds.speech.file("mp3", 48000, 5, cache)  # as Common Voice has them
    yield read_case(sounds.utterance(cache), 2, cache)
    yield read_case(mp3, None, cache)
    yield read_case(mp3, 2, cache)
    yield read_case(long_music(sounds, "wav", cache), 6, cache)


def opus_hour(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    """The peers go by WebM's timestamps, which are in milliseconds. avdec must be exact."""
    # tensorcodec is left out, since its turn takes minutes.
    peers = (_TORCHCODEC, ("energon", "get_audio_clips"), ("pyav", "audio"), ("soundfile", "read"))
    for suffix, tolerance in ("opus", 0), ("webm", 0.001):
        path = sounds.speech.repeated_opus(suffix, 3600, cache)
        theirs, ours = partial_reads(path, 5, tolerance), partial_reads(path, 5)
        yield Case(path.name, theirs, _AVDEC, peers, our_request=ours)


def duration(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    peers = tuple((library, "duration") for library, _ in _OTHER_PEERS)
    for path in sounds.utterance(cache), long_music(sounds, "wav", cache):
        request = whole_reads(path, cache, kind="duration")
        yield Case(path.name, request, ("avdec", "duration"), peers)


def whisper(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    path, count = sounds.utterance(cache), _BATCHES * BATCH_SIZE
    folder = folder_of_copies(path, count, cache)
    request = Request("features", folder, sample_rate=SPEECH_RATE, base=path)
    ours, *peers = FEATURE_WAYS
    yield Case(f"{count} copies of {path.name}", request, ours, tuple(peers))


def lhotse(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    for path in _flacs(sounds, cache):
        peers = (("lhotse", "default backend"),)
        yield Case(path.name, whole_reads(path, cache), ("avdec", "in lhotse"), peers)


def resample(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    for sound, rate in (sounds.speech, OPUS_RATE), (sounds.music, MUSIC_RATE):
        path = sound.file("wav", rate, 10, cache)
        request = whole_reads(path, cache, new_sample_rate=SPEECH_RATE)
        yield Case(path.name, request, ("avdec", "resampler='high'"), tuple(SOXR_WAYS))


def opus_copy(sounds: Sounds, cache: Cache) -> Iterator[Case]:
    """With the source's rate and channels, which is the default, and with those of speech."""
    path = sounds.music.file("webm", OPUS_RATE, 10, cache)
    peers = (("avdec", "audio, of the original"),)
    for rate, channels in (OPUS_RATE, 2), (SPEECH_RATE, 1):
        copy = packed_sound(path, rate, channels, cache)
        theirs, ours = whole_reads(path, cache), whole_reads(copy, cache)
        yield Case(copy.name, theirs, _AVDEC, peers, our_request=ours, most_cpu_seconds=0.002)


AUDIO_WORKLOADS = {
    "whisper": Workload(
        "From 32 FLAC files to Whisper's features", whisper, 4, "8x", "soundfile, then {}"
    ),
    "flac": Workload("A whole FLAC file", flac, 1.5, "2.5x", least_for_a_file=1.5),
    "short-reads": Workload(
        "2 to 6 s of FLAC, MP3 or WAV", short_reads, 1.3, "2x", least_for_a_file=1.0
    ),
    "opus-hour": Workload("5 s of an hour of Opus", opus_hour, 0.7, "1.5x", least_for_a_file=0.7),
    "duration": Workload(
        "The duration of a FLAC or WAV file", duration, 1.0, "2x", least_for_a_file=1.0
    ),
    "lhotse": Workload(
        "A whole FLAC file through lhotse",
        lhotse,
        1.2,
        "2x",
        "its default backend",
        least_for_a_file=1.2,
    ),
    "resample": Workload("10 s of WAV, resampled to 16 kHz", resample, rival="{} at HQ"),
    "opus-copy": Workload(
        "The FLAC copy of 10 s of Opus", opus_copy, rival="avdec on the original"
    ),
}
