"""A video in which picture and sound mark the same moments."""

import functools

import numpy as np

from .encoding import encode_video

FPS = 25
RATE = 48_000
FLASH_SECONDS = [1, 2, 3]

# For `remux`: each packet's delay, or None to drop it.
TIMINGS = {
    "together": lambda kind, seconds: 0.0,
    "both-late": lambda kind, seconds: 10.0,
    "audio-late": lambda kind, seconds: None if kind == "audio" and seconds < 0.7 else 0.0,
    "video-late": lambda kind, seconds: None if kind == "video" and seconds < 0.47 else 0.0,
    "audio-gap": lambda kind, seconds: None if kind == "audio" and 1.3 < seconds < 1.7 else 0.0,
}


@functools.cache
def flashing_video():
    """Four seconds in MP4, with a white frame and a click at each of FLASH_SECONDS."""
    levels = [255 * (number / FPS in FLASH_SECONDS) for number in range(4 * FPS)]
    frames = [np.full((64, 96, 3), level, np.uint8) for level in levels]
    sound = np.zeros((1, 4 * RATE), np.float32)
    for second in FLASH_SECONDS:
        sound[0, second * RATE :][:480] = 0.8 * np.cos(np.arange(480) / 8)
    return encode_video(frames=frames, rate=FPS, b_frames=2, audio="aac", sound=sound)
