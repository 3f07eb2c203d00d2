"""Each library's good ways to answer a request. Every way opens the file afresh.

A library is imported only in its own worker process, so the imports are inside the functions.
"""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import jobs, loaders, pyav_ways, recipes
from benchmarks.audio_ways import AUDIO_WAYS, FEATURE_WAYS
from benchmarks.calls import CALL_WAYS
from benchmarks.check import Output
from benchmarks.model_inputs import input_ways, qwen_utilities
from benchmarks.request import MEAN, QWEN_SETTINGS, STD, Request

# The module to import for each, and the distribution that holds it.
LIBRARIES = {
    "avdec": ("avdec", "avdec"),
    "torchcodec": ("torchcodec.decoders", "torchcodec"),
    "tensorcodec": ("tensorcodec.decoders", "tensorcodec"),
    "decord": ("decord", "decord"),
    "energon": ("megatron.energon.av", "megatron-energon"),
    "pyav": ("av", "av"),
    "soundfile": ("soundfile", "soundfile"),
    "pedalboard": ("pedalboard", "pedalboard"),
    "sphn": ("sphn", "sphn"),
    "soxr": ("soxr", "soxr"),
    "lhotse": ("lhotse", "lhotse"),
    "qwen-vl-utils": ("qwen_vl_utils", "qwen-vl-utils"),
    "transformers": ("transformers", "transformers"),
    "spdl": ("spdl.io", "spdl-io"),
    "kohakuclip": ("kohakuclip", "kohakuclip"),
    "ffmpeg": ("av", "av"),  # the command, whose version the results do not have
    "floor": ("av", "av"),
}


def _size_arguments(request: Request) -> dict[str, int]:
    return dict(zip(("width", "height"), request.size or (), strict=False))


def _channels_last(frames: Any) -> Any:
    return frames.permute(0, 2, 3, 1)


def _resized_afterwards(frames: Any, size: tuple[int, int]) -> Any:
    """torch's quickest antialiased resize is that of uint8 pictures with the channels last."""
    import torch

    batch = torch.as_tensor(frames).permute(0, 3, 1, 2)
    resized = torch.nn.functional.interpolate(batch, size[::-1], mode="bilinear", antialias=True)
    return _channels_last(resized)


def _conversation(request: Request) -> list[dict[str, Any]]:
    video = {"type": "video", "video": str(request.path), **QWEN_SETTINGS}
    return [{"role": "user", "content": [video]}]


def avdec_frames(request: Request, threads: int | None = None) -> Output:
    import avdec

    options = {"threads": threads or request.threads, "index_cache": request.index_cache}
    with avdec.AVDecoder(request.path, **options) as decoder:
        size = _size_arguments(request)
        frames = decoder.frames(
            request.indices, fit=request.fit, tolerance=request.tolerance, **size
        )
    return Output(_channels_last(frames.data), frames.indices)


def avdec_floats(request: Request) -> Output:
    import avdec

    with avdec.AVDecoder(request.path, threads=request.threads) as decoder:
        floats = {"dtype": "float32", "mean": MEAN, "std": STD}
        frames = decoder.frames(request.indices, **_size_arguments(request), **floats)
    return Output(_channels_last(frames.data), is_normalised=True)


def avdec_bytes_then_torch(request: Request) -> Output:
    return Output(loaders.normalised(avdec_frames(request).data), is_normalised=True)


def avdec_walk(request: Request) -> Output:
    """Every frame passes by; the first and the last are kept for the check."""
    import avdec

    with avdec.AVDecoder(request.path, threads=request.threads, output="numpy") as decoder:
        first = None
        for batch in decoder.iter_frames(layout="NHWC", **_size_arguments(request)):
            first = batch.data[0].copy() if first is None else first
    return Output([first, batch.data[-1]], [0, batch.indices[-1]])


def avdec_qwen(request: Request) -> Output:
    from avdec.qwen import process_vision_info

    _, videos = process_vision_info(_conversation(request), threads=request.threads)
    return Output(_channels_last(videos[0]))


def torchcodec_frames(
    request: Request, seek_mode: str, resizes_after: bool = False, library: str = "torchcodec"
) -> Output:
    """tensorcodec has the same interface."""
    resize = importlib.import_module(f"{library}.transforms").Resize
    decoder = importlib.import_module(f"{library}.decoders").VideoDecoder(
        request.path,
        dimension_order="NHWC",
        num_ffmpeg_threads=request.threads,
        seek_mode=seek_mode,
        transforms=[resize(request.size[::-1])] if request.size and not resizes_after else None,
    )
    if isinstance(indices := request.indices, range):
        frames = decoder.get_frames_in_range(indices.start, indices.stop).data
    else:
        frames = decoder.get_frames_at(list(indices)).data
    return Output(_resized_afterwards(frames, request.size) if resizes_after else frames)


def kohakuclip_frames(request: Request) -> Output:
    from kohakuclip import Reader

    reader = Reader([str(request.path)], request.size[0], threads=request.threads, crop="center")
    return Output(reader.read([(0, list(request.indices))]).video[0].transpose(0, 2, 3, 1))


def decord_frames(request: Request, resizes_after: bool = False, library: str = "decord") -> Output:
    decord = importlib.import_module(library)
    size = {} if resizes_after else _size_arguments(request)
    reader = decord.VideoReader(str(request.path), num_threads=request.threads, **size)
    with decord.bridge.use_torch():  # spares the copy that asnumpy() makes
        frames = reader.get_batch(list(request.indices))
    return Output(_resized_afterwards(frames, request.size) if resizes_after else frames)


def energon_frames(request: Request, resizes_after: bool = False) -> Output:
    import torch
    from megatron.energon.av import AVDecoder

    indices = request.indices
    is_clip = isinstance(indices, range)
    ranges = [(indices[0], indices[-1])] if is_clip else [(index, index) for index in indices]
    with request.path.open("rb") as file:
        size = None if resizes_after else request.size
        clips, _ = AVDecoder(file, True).get_video_clips(ranges, "frames", size)
    frames = _channels_last(clips[0] if len(clips) == 1 else torch.cat(clips))
    return Output(_resized_afterwards(frames, request.size) if resizes_after else frames)


def qwen_video(request: Request, backend: str) -> Output:
    vision_process = qwen_utilities(backend, request.threads)
    _, videos = vision_process.process_vision_info(_conversation(request))[:2]
    return Output(_channels_last(videos[0]))


# By library and the name of the way.
WAYS: dict[tuple[str, str], Callable[[Request], Output | jobs.Finished]] = {
    ("avdec", "frames"): avdec_frames,
    ("avdec", "one thread"): partial(avdec_frames, threads=1),
    ("avdec", "float32"): avdec_floats,
    ("avdec", "uint8, then torch"): avdec_bytes_then_torch,
    ("avdec", "iter_frames"): avdec_walk,
    ("avdec", "process_vision_info"): avdec_qwen,
    ("avdec", "preencode"): jobs.preencode,
    ("avdec", "as decord"): partial(decord_frames, library="avdec.compat.decord"),
    ("avdec", "as torchcodec"): partial(
        torchcodec_frames, seek_mode="exact", library="avdec.compat.torchcodec"
    ),
    **CALL_WAYS,
    **AUDIO_WAYS,
    **{
        (library, mode + after): partial(
            torchcodec_frames, seek_mode=mode, resizes_after=bool(after), library=library
        )
        for library in ("torchcodec", "tensorcodec")
        for mode in ("exact", "approximate")
        for after in ("", ", resized after")
    },
    ("decord", "get_batch"): decord_frames,
    ("decord", "get_batch, resized after"): partial(decord_frames, resizes_after=True),
    ("energon", "get_video_clips"): energon_frames,
    ("energon", "get_video_clips, resized after"): partial(energon_frames, resizes_after=True),
    ("kohakuclip", "Reader"): kohakuclip_frames,
    ("avdec", "pack"): jobs.pack,
    ("ffmpeg", "command"): jobs.ffmpeg,
    ("pyav", "by a list of packets"): pyav_ways.by_packet_list,
    ("pyav", "by the frame rate"): pyav_ways.by_frame_rate,
    ("pyav", "by the nearest keyframe"): pyav_ways.by_nearest_keyframe,
    ("qwen-vl-utils", "torchcodec"): partial(qwen_video, backend="torchcodec"),
    ("qwen-vl-utils", "decord"): partial(qwen_video, backend="decord"),
    ("qwen-vl-utils", "pool, torchcodec"): partial(jobs.qwen_pool, backend="torchcodec"),
    ("qwen-vl-utils", "pool, decord"): partial(jobs.qwen_pool, backend="decord"),
}

# The quickest at a few frames near each other. tensorcodec takes six times as long as these.
_CLIP_READERS = {
    way: WAYS[way]
    for way in (
        ("decord", "get_batch"),
        ("decord", "get_batch, resized after"),
        ("torchcodec", "approximate"),
        ("torchcodec", "approximate, resized after"),
        ("pyav", "by a list of packets"),
    )
}
DATA_LOADER_WAYS = loaders.under_data_loader(_CLIP_READERS | {("avdec", "frames"): avdec_frames})
# Those that are set up before they are timed.
PREPARED_WAYS = DATA_LOADER_WAYS | {
    ("avdec", "ClipLoader"): loaders.clip_loader,
    ("spdl", "pipeline"): loaders.spdl_pipeline,
    **recipes.recipe_ways(_CLIP_READERS),
    **input_ways(_CLIP_READERS),
    **FEATURE_WAYS,
}


def prepared_ways(ending: str) -> tuple[tuple[str, str], ...]:
    """Those whose names end so."""
    return tuple(way for way in PREPARED_WAYS if way[1].endswith(ending))
