"""Makes Hugging Face transformers load videos with avdec."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from avdec import AVDecoder

__all__ = ["register"]

_BACKEND = "avdec"


def register(*, threads: int = 1) -> None:
    """Add the backend "avdec" to `load_video`, and make every video processor use it.

    This holds for the calling process and those forked from it.

    Args:
        threads: How many each video's decoder may use.

    Raises:
        ImportError: transformers is not installed.

    Example:
        >>> from transformers.video_utils import load_video
        >>> avdec.transformers.register()
        >>> frames, metadata = load_video("clip.mp4", backend="avdec", num_frames=4)
        >>> frames.shape
        (4, 180, 320, 3)
    """
    from transformers import video_processing_utils, video_utils

    video_utils.VIDEO_DECODERS[_BACKEND] = functools.partial(_read_video, threads)
    # The processors' own method insists on a working torchcodec, so replacing that entry of
    # VIDEO_DECODERS is not enough. The class that defines it depends on the version.
    for owner in vars(video_processing_utils).values():
        if isinstance(owner, type) and "fetch_videos" in vars(owner):
            owner.fetch_videos = _fetch_videos  # type: ignore[attr-defined]


def _read_video(
    threads: int, source: Any, sample_indices_fn: Callable[..., Any], **kwargs: Any
) -> tuple[Any, Any]:
    """Frames as `load_video` documents them: a NumPy array (N, H, W, 3)."""
    from transformers.video_utils import VideoMetadata

    # FFmpeg's best stream is the one that torchcodec and decord take.
    with AVDecoder(source, video_stream="best", threads=threads, output="numpy") as decoder:
        count = decoder.num_frames
        video = decoder.info.video
        assert video is not None  # num_frames has raised otherwise
        metadata = VideoMetadata(
            total_num_frames=count,
            fps=video.fps,
            width=video.width,
            height=video.height,
            duration=video.duration,
            video_backend=_BACKEND,
        )
        metadata.frames_indices = sample_indices_fn(metadata=metadata, **kwargs)
        indices = np.asarray(metadata.frames_indices).astype(np.int64)
        return decoder.frames(indices, layout="NHWC").data, metadata


def _fetch_videos(
    self: Any, video_url_or_urls: Any, sample_indices_fn: Callable[..., Any] | None = None
) -> Any:
    """Frames as the processors get them from torchcodec: a contiguous tensor (N, 3, H, W)."""
    import torch
    from transformers.video_utils import load_video

    if isinstance(video_url_or_urls, list):
        videos = [
            self.fetch_videos(video, sample_indices_fn=sample_indices_fn)
            for video in video_url_or_urls
        ]
        return list(zip(*videos, strict=True))
    frames, metadata = load_video(
        video_url_or_urls, backend=_BACKEND, sample_indices_fn=sample_indices_fn
    )
    if isinstance(video_url_or_urls, str):  # load_video hands anything else back as it is
        frames = torch.from_numpy(frames).permute(0, 3, 1, 2).contiguous()
    return frames, metadata
