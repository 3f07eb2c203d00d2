"""Make Hugging Face transformers load and resize videos with avdec."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from avdec import AVDecoder
from avdec._model_input import FileFrames, content_span

__all__ = ["register"]

_BACKEND = "avdec"
_QWEN_PROCESSORS = ("Qwen2VLVideoProcessor", "Qwen3VLVideoProcessor")  # Qwen2.5-VL has the first

# Only within a processor's call can frames wait to be decoded, since its result is looked through.
_is_processing = contextvars.ContextVar("is_processing", default=False)


def register(*, threads: int = 1) -> None:
    """Make every video processor of transformers read paths and URLs with avdec.

    avdec then resizes the frames while it decodes them. For Qwen-VL's processors it also writes
    the normalised patches in the same pass. The processor still chooses the frames and their size.

    This also adds the backend "avdec" to `transformers.video_utils.load_video`. Both changes apply
    to the calling process and to processes forked from it.

    Args:
        threads: The number of threads that each video's decoder may use.

    Raises:
        ImportError: transformers is not installed.

    Example:
        >>> from transformers.video_utils import load_video
        >>> avdec.transformers.register()
        >>> frames, metadata = load_video("clip.mp4", backend="avdec", num_frames=4)
        >>> frames.shape
        (4, 180, 320, 3)
    """
    import transformers
    from transformers import video_processing_utils, video_utils

    video_utils.VIDEO_DECODERS[_BACKEND] = functools.partial(_read_video, threads)
    # Which class defines these methods depends on the version.
    for owner in list(vars(video_processing_utils).values()):
        if getattr(owner, "__module__", None) == video_processing_utils.__name__:
            _wrap(owner, "fetch_videos", _fetch_videos)
            _wrap(owner, "preprocess", _preprocess)
    for name in _QWEN_PROCESSORS:
        owner = getattr(transformers, name, None)
        _wrap(owner, "_preprocess", functools.partial(_preprocess_for_qwen, owner))


def _wrap(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Once, if the class has such a method. `replacement` gets that as its first argument."""
    original = vars(owner).get(name) if isinstance(owner, type) else None
    if original is None or hasattr(original, "_is_avdecs"):
        return

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    vars(method)["_is_avdecs"] = True
    setattr(owner, name, method)


def _read_video(
    threads: int,
    source: Any,
    sample_indices_fn: Callable[..., Any],
    is_for_processor: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Frames as `load_video` documents them, an array (N, H, W, 3), or unread for a processor."""
    from transformers.video_utils import VideoMetadata

    # FFmpeg's best stream is the one that torchcodec and decord take.
    decoder = AVDecoder(source, video_stream="best", threads=threads, output="numpy")
    count, video = decoder.num_frames, decoder.get_metadata(get_audio=False)
    fps, seconds = video.video_fps, video.video_duration
    if is_for_processor:  # whose frames and prompt depend on the rate, so it gets torchcodec's
        begin, end = content_span(decoder)
        if end > begin:
            fps, seconds = count / (end - begin), end - begin
    metadata = VideoMetadata(
        total_num_frames=count,
        fps=fps,
        width=video.video_width,
        height=video.video_height,
        duration=seconds,
        video_backend=_BACKEND,
    )
    metadata.frames_indices = sample_indices_fn(metadata=metadata, **kwargs)
    indices = np.asarray(metadata.frames_indices).astype(np.int64)
    if is_for_processor:
        return FileFrames(decoder, indices), metadata
    with decoder:
        return decoder.frames(indices, layout="NHWC").data, metadata


def _fetch_videos(
    _: Callable[..., Any],
    processor: Any,
    video_url_or_urls: Any,
    sample_indices_fn: Callable[..., Any] | None = None,
) -> Any:
    """Frames as the processors get them from torchcodec: a contiguous tensor (N, 3, H, W).

    Their own method insists on a working torchcodec, whatever is in VIDEO_DECODERS.
    """
    from transformers.video_utils import load_video

    from avdec._transformers.unread_frames import UnreadFrames, with_pixels

    if isinstance(video_url_or_urls, list):
        videos = [
            processor.fetch_videos(video, sample_indices_fn=sample_indices_fn)
            for video in video_url_or_urls
        ]
        return list(zip(*videos, strict=True))
    frames, metadata = load_video(
        video_url_or_urls,
        backend=_BACKEND,
        sample_indices_fn=sample_indices_fn,
        is_for_processor=True,
    )
    if not isinstance(frames, FileFrames):  # load_video hands back what is no path or URL
        return frames, metadata
    unread = UnreadFrames.of(frames, (np.size(frames.indices), 3, metadata.height, metadata.width))
    return unread if _is_processing.get() else with_pixels(unread), metadata


def _preprocess(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    from avdec._transformers.unread_frames import with_pixels

    token = _is_processing.set(True)
    try:
        result = original(*args, **kwargs)
    finally:
        _is_processing.reset(token)
    for key, value in list(result.items()):
        result[key] = with_pixels(value)
    return result


def _preprocess_for_qwen(
    owner: Any, original: Callable[..., Any], processor: Any, videos: Any, *args: Any, **kwargs: Any
) -> Any:
    from avdec._transformers import qwen_route

    if args:
        return original(processor, videos, *args, **kwargs)
    return qwen_route.preprocess(owner, original, processor, videos, kwargs)
