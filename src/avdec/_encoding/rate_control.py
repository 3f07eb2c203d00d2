"""Chooses how each GOP of an H.264 copy is encoded, by how much its picture moves.

A keyframe draws the coding noise anew, which looks like motion unless real motion hides it. So
the stiller a scene, the finer its keyframe and its P-frame. It can afford that, since its B-frames
are nearly empty. x264's own rate control would follow a change of scene only many GOPs later.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from avdec._encoding import codecs
from avdec._encoding.steady_keyframes import SteadyKeyframes
from avdec._encoding.writer import Picture

_MIDDLE = codecs.COPY_GOP_FRAMES // 2
_ROW_STEP = 4  # between the rows that are looked at
# Motion is the mean change of the luma from one frame to the next, in levels.
_STILL_BELOW_MOTION = 0.5
_STEPS_PER_HALVING = 4.5  # of the quantiser, for each halving of the motion
_MOST_STEPS = 15
# A still scene then takes about as many bytes, and as long to read, as one that moves.
_MOST_KEYFRAME_BITS_PER_PIXEL = 3.5
_BITS_PER_BIT_OF_DETAIL = 2.9  # fitted to x264's keyframes
# Another quantiser draws other noise too, and needs another encoder.
_LEAST_CHANGE_STEPS = 2


def adapted_to_motion(pictures: Iterable[Picture], crf: int) -> Iterator[Picture]:
    """The same pictures, marked for an encoder that begins as `codecs.x264_for_copy(crf)`."""
    pictures, steps = iter(pictures), 0
    keyframes = SteadyKeyframes(codecs.x264_for_copy(crf))
    while gop := list(itertools.islice(pictures, codecs.COPY_GOP_FRAMES)):
        lumas = np.array([_luma(picture.pixels)[::_ROW_STEP] for picture in gop], np.int16)
        if len(gop) > 1:
            motion = float(np.abs(np.diff(lumas, axis=0)).mean())
            wanted = min(_steps_to_hide_noise(motion), _affordable_steps(lumas[0], crf))
            if abs(wanted - steps) >= _LEAST_CHANGE_STEPS or (steps and not wanted):
                steps, encoder = wanted, codecs.x264_for_copy(crf, wanted)
                gop[0] = gop[0]._replace(new_options=encoder.options)
                keyframes = SteadyKeyframes(encoder)
            # With a second P-frame the B-frames shrink so much that a read takes no longer.
            if motion > _STILL_BELOW_MOTION and len(gop) > _MIDDLE + 2:
                gop[_MIDDLE] = gop[_MIDDLE]._replace(may_be_b_frame=False)
        if gop[0].pixels.ndim == 2:  # RGB would not come back to the same I420.
            is_mostly_still = bool((np.abs(lumas[-1] - lumas[0]) <= 1).mean() > 0.5)
            gop[0] = gop[0]._replace(pixels=keyframes.steadied(gop[0].pixels, is_mostly_still))
        yield from gop


def _luma(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Of RGB, the green."""
    return pixels[: len(pixels) * 2 // 3] if pixels.ndim == 2 else pixels[..., 1]


def _steps_to_hide_noise(motion: float) -> int:
    halvings = math.log2(_STILL_BELOW_MOTION / motion) if motion else math.inf
    return round(min(max(halvings * _STEPS_PER_HALVING, 0), _MOST_STEPS))


def _affordable_steps(luma: NDArray[np.int16], crf: int) -> int:
    """The size of a keyframe follows from how many quantiser steps neighbouring pixels differ."""
    counts = np.bincount(np.abs(np.diff(luma)).ravel())
    quantizers = crf - np.arange(1, _MOST_STEPS + 1)
    step_levels = 2 ** ((quantizers - 4) / 6)  # by H.264's definition
    detail_bits = np.log2(1 + np.arange(len(counts)) / step_levels[:, None]) @ counts / counts.sum()
    return int((_BITS_PER_BIT_OF_DETAIL * detail_bits <= _MOST_KEYFRAME_BITS_PER_PIXEL).sum())
