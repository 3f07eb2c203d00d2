"""Lets what stands still look the same in one keyframe as in the one before.

The least change of a source gives a keyframe other coding noise. But a decoded keyframe comes out
of the same encoder almost as it went in, so a block that has not changed is taken from there.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from avdec._encoding.codecs import VideoEncoder

_BLOCK_SIDE = 16
# A block is kept while its errors against the source are at most so many times those that it had
# when it was new, and so much more: the sum of their squares, and the largest square.
_MOST_GROWTH = np.array([2.5, 4])[:, None, None]
_SLACK = np.array([16, 4])[:, None, None]


class SteadyKeyframes:
    """For the keyframes of one encoder, in order. Pictures are I420, as (H * 3 / 2, W)."""

    def __init__(self, encoder: VideoEncoder) -> None:
        self._encoder = encoder
        self._shown: NDArray[np.uint8] | None = None
        self._errors_when_new = np.zeros((), np.int32)

    def steadied(self, source: NDArray[np.uint8], is_next_alike: bool) -> NDArray[np.uint8]:
        """What to encode in place of `source`. Keeping it for the next costs an encode."""
        pixels, is_kept = source, np.zeros((), bool)
        if self._shown is not None:
            most_errors = self._errors_when_new * _MOST_GROWTH + _SLACK
            is_kept = (_block_errors(source, self._shown) <= most_errors).all(axis=0)
            pixels = np.where(_by_pixel(is_kept, source.shape), self._shown, source)
        self._shown = None
        if is_next_alike:
            self._shown = _as_decoded(pixels, self._encoder)
            errors = _block_errors(source, self._shown)
            self._errors_when_new = np.where(is_kept, self._errors_when_new, errors)
        return pixels


def _block_errors(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.int32]:
    """The sum and the largest of the squares in each block, as (2, rows, columns)."""
    squares = np.square(one.astype(np.int32) - other)
    height, width = len(one) * 2 // 3, one.shape[1]
    planes = [squares[:height], *squares[height:].reshape(2, height // 2, width // 2)]

    def reduced(how: np.ufunc) -> NDArray[np.int32]:
        by_plane = []
        for plane, side in zip(planes, (_BLOCK_SIDE, *[_BLOCK_SIDE // 2] * 2), strict=True):
            rows = how.reduceat(plane, range(0, plane.shape[1], side), axis=1)
            by_plane.append(how.reduceat(rows, range(0, len(plane), side)))
        return np.asarray(how.reduce(by_plane))

    return np.array([reduced(np.add), reduced(np.maximum)])


def _by_pixel(by_block: NDArray[np.bool_], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    height, width = shape[0] * 2 // 3, shape[1]
    luma = by_block.repeat(_BLOCK_SIDE, axis=0).repeat(_BLOCK_SIDE, axis=1)[:height, :width]
    return np.concatenate([luma, luma[::2, ::2], luma[::2, ::2]], axis=None).reshape(shape)


def _as_decoded(pixels: NDArray[np.uint8], encoder: VideoEncoder) -> NDArray[np.uint8]:
    """x264 does not show its own reconstruction, so the keyframe is encoded once more, alone."""
    from av import CodecContext, VideoFrame
    from av.video.codeccontext import VideoCodecContext

    frame = VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "yuv420p")
    writing, reading = CodecContext.create(encoder.name, "w"), CodecContext.create("h264", "r")
    assert isinstance(writing, VideoCodecContext)
    writing.width, writing.height, writing.pix_fmt = frame.width, frame.height, "yuv420p"
    writing.time_base, writing.options = Fraction(1), dict(encoder.options)
    reading.thread_count = 1
    (packet,) = writing.encode(frame) + writing.encode(None)
    (decoded,) = reading.decode(packet) + reading.decode(None)
    return np.asarray(decoded.to_ndarray(), np.uint8)
