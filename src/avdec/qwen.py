"""Decode videos for Qwen2-VL, Qwen2.5-VL and Qwen3-VL.

`video_inputs` and `make_batch` go from a file straight to the model's input. `fetch_video` and
`process_vision_info` replace the functions of the same names in qwen-vl-utils, and need that
package only for images.
"""

from __future__ import annotations

import functools
import importlib.util
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from avdec._model_input import Part
from avdec._qwen import batch as _batch
from avdec._qwen import inputs as _inputs
from avdec._qwen.audio import content_parts, process_audio_info
from avdec._qwen.rules import Model, Request
from avdec._qwen.video import BACKEND, choose_frames, open_video, processor_kwargs

__all__ = [
    "count_tokens",
    "fetch_video",
    "make_batch",
    "process_vision_info",
    "register",
    "video_inputs",
]

_VISION_KEYS = ("image", "image_url", "video")


def video_inputs(
    ele: Request,
    image_patch_size: int = 14,
    *,
    dtype: Any = "float32",
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    threads: int = 1,
) -> dict[str, Any]:
    """Decode one video straight into the normalised patches that Qwen-VL takes.

    The result is what the model's video processor would make of the frames of `fetch_video`.
    Pass it to `make_batch` to add the prompt.

    Args:
        ele: The video request, such as `{"video": "clip.mp4", "fps": 2}`. See `fetch_video`.
        image_patch_size: 14 for Qwen2-VL and Qwen2.5-VL, or 16 for Qwen3-VL.
        dtype: "float32", "bfloat16" or "float16". "uint8" gives patches that are not normalised.
        mean: The mean to subtract from pixel values between 0 and 1: one number, or one for each
            channel. The default is Qwen2.5-VL's for patch size 14, and Qwen3-VL's for 16.
        std: The standard deviation to divide by. Its form and default are chosen as for `mean`.
        threads: The number of threads that the decoder may use.

    Returns:
        A dict with four keys. "pixel_values_videos" is a tensor with one row for each patch. If
        the number of frames is odd, the last frame is repeated. "video_grid_thw" has the shape
        (1, 3), and counts the patches in time, height and width. "second_per_grid_ts" is the time
        that a pair of frames covers, which Qwen2.5-VL takes. "video_metadata" is a list of one
        dict with "fps", "frames_indices" and "total_num_frames", which are also its attributes.

    Raises:
        ValueError: An argument or the request is invalid, or fewer than 2 frames are left.
        AVDecError, OSError: The file cannot be read or decoded.

    Example:
        >>> inputs = avdec.qwen.video_inputs({"video": "clip.mp4", "fps": 2})
        >>> inputs["pixel_values_videos"].shape, inputs["video_grid_thw"].tolist()
        (torch.Size([2304, 1176]), [[4, 18, 32]])
    """
    model = _configured_model(image_patch_size)
    patches = _inputs.PatchFormat(model, dtype, mean, std)
    _require_torch()
    if _is_images(ele):
        video, metadata = fetch_video(ele, image_patch_size, return_video_metadata=True)
        part = Part(video.numpy(), patches.form(*video.shape[2:]))
        return _inputs.video_inputs(part, metadata, "torch")
    with open_video(ele["video"], threads) as decoder:
        choice = choose_frames(decoder, ele, model)
        part = Part(choice.source(decoder), patches.form(choice.height, choice.width))
        return _inputs.video_inputs(part, choice.metadata([]), "torch")


def make_batch(processor: Any, videos: Sequence[Mapping[str, Any]], **arguments: Any) -> Any:
    """Build a batch for the model from prompts and the results of `video_inputs`.

    This calls the processor with the finished patches in place of videos. The processor writes
    each video's tokens and timestamps into the text, and does not process the pixels again.

    Args:
        processor: The transformers processor of Qwen2-VL, Qwen2.5-VL or Qwen3-VL.
        videos: Results of `video_inputs`, or the same dicts from a cache, in the order in which
            the videos appear in the prompts.
        arguments: Other arguments for the processor, such as `text`, `images` and `padding`.
            `return_tensors` is "pt" by default.

    Returns:
        The processor's usual result, with the token ids and the patches of all the videos.

    Raises:
        ValueError: The videos were made for another patch size, or differ in their dtype.

    Example:
        >>> from transformers import AutoProcessor
        >>> processor = AutoProcessor.from_pretrained("Qwen/Qwen3-VL-2B-Instruct")
        >>> video = avdec.qwen.video_inputs({"video": "clip.mp4", "nframes": 4}, 16)
        >>> text = "<|vision_start|><|video_pad|><|vision_end|>What happens?"
        >>> avdec.qwen.make_batch(processor, [video], text=[text])["video_grid_thw"].tolist()
        [[2, 18, 32]]
    """
    return _batch.make_batch(processor, videos, arguments)


def count_tokens(ele: Request, image_patch_size: int = 14) -> int:
    """Count the tokens that one video takes in the prompt, without decoding the video.

    Only the `<|video_pad|>` tokens are counted. Qwen3-VL's prompt also has a timestamp and two
    marker tokens for each pair of frames. If the video is a list of images, the images are loaded
    to find their size.

    Args:
        ele: The video request, such as `{"video": "clip.mp4", "fps": 2}`. See `fetch_video`.
        image_patch_size: 14 for Qwen2-VL and Qwen2.5-VL, or 16 for Qwen3-VL.

    Returns:
        The number of tokens. There is one for every four patches that `video_inputs` gives.

    Raises:
        ValueError: The request is invalid, or leaves fewer than 2 frames.
        AVDecError, OSError: The file cannot be read.

    Example:
        >>> avdec.qwen.count_tokens({"video": "clip.mp4", "fps": 2})
        576
    """
    model = _configured_model(image_patch_size)
    if _is_images(ele):
        count, _, height, width = fetch_video(ele, image_patch_size).shape
        return model.count_tokens(count, height, width)
    with open_video(ele["video"]) as decoder:
        choice = choose_frames(decoder, ele, model)
    return model.count_tokens(len(choice.indices), choice.height, choice.width)


def fetch_video(
    ele: Request,
    image_patch_size: int = 14,
    return_video_sample_fps: bool = False,
    return_video_metadata: bool = False,
    *,
    threads: int = 1,
) -> Any:
    """Decode and resize the frames of one video, as `qwen_vl_utils.fetch_video` does.

    If your program changes the constants in `qwen_vl_utils.vision_process`, avdec follows them.

    Args:
        ele: The video request, a dict. Its "video" is any source that `AVDecoder` opens, or a list
            of images. It may have qwen-vl-utils' other keys, such as "fps", "nframes",
            "video_start", "video_end" and "max_pixels". avdec adds the key "tolerance", which is
            the argument of that name in `AVDecoder.frames`.
        image_patch_size: 14 for Qwen2-VL and Qwen2.5-VL, or 16 for Qwen3-VL.
        return_video_sample_fps: Return the tuple (video, frame rate of the sampled frames).
        return_video_metadata: Give the video as the tuple (tensor, metadata), which Qwen3-VL needs.
        threads: The number of threads that the decoder may use.

    Returns:
        A float32 tensor (N, 3, H, W) of whole numbers from 0 to 255. Each of the two `return_`
        arguments wraps it in a tuple.

    Raises:
        ValueError: The request is invalid, or leaves fewer than 2 frames.
        AVDecError, OSError: The file cannot be read or decoded.

    Example:
        >>> avdec.qwen.fetch_video({"video": "clip.mp4", "fps": 2}).shape
        torch.Size([8, 3, 252, 448])
    """
    if _is_images(ele):
        fetch_images = inspect.unwrap(_vision_process().fetch_video)
        return fetch_images(ele, image_patch_size, return_video_sample_fps, return_video_metadata)
    model = _configured_model(image_patch_size)
    return _fetch(ele, model, return_video_sample_fps, return_video_metadata, threads)


def process_vision_info(
    conversations: Sequence[Any],
    return_video_kwargs: bool = False,
    return_video_metadata: bool = False,
    image_patch_size: int = 14,
    *,
    threads: int = 1,
) -> tuple[Any, ...]:
    """Load the images and videos in chat messages, as `qwen_vl_utils.process_vision_info` does.

    Args:
        conversations: One list of messages, or a list of such lists.
        return_video_kwargs: Also return the keyword arguments for the model's processor.
        return_video_metadata: Give each video as (tensor, metadata), which Qwen3-VL needs.
        image_patch_size: 14 for Qwen2-VL and Qwen2.5-VL, or 16 for Qwen3-VL.
        threads: The number of threads that each video's decoder may use.

    Returns:
        The tuple (images, videos), with the keyword arguments as a third item if you ask for them.
        `images` and `videos` are lists, or None in place of an empty list. Each video is a float32
        tensor (N, 3, H, W), as from `fetch_video`.

    Raises:
        ImportError: The messages have an image, and qwen-vl-utils is not installed.
        ValueError: A video request is invalid, or leaves fewer than 2 frames.
        AVDecError, OSError: A file cannot be read or decoded.

    Example:
        >>> messages = [{"role": "user", "content": [{"type": "video", "video": "clip.mp4"}]}]
        >>> images, videos = avdec.qwen.process_vision_info(messages)
        >>> images, videos[0].shape
        (None, torch.Size([8, 3, 252, 448]))
    """
    images, videos, rates = [], [], []
    for part in _vision_parts(conversations):
        if "image" in part or "image_url" in part:
            images.append(_vision_process().fetch_image(part, image_patch_size=image_patch_size))
        elif "video" in part:
            video, rate = fetch_video(
                part, image_patch_size, True, return_video_metadata, threads=threads
            )
            videos.append(video)
            rates.append(rate)
        else:
            raise ValueError(
                f"a message's content of type {part['type']!r} has no image, image_url or video key"
            )
    inputs = (images or None, videos or None)
    if return_video_kwargs:
        return *inputs, processor_kwargs(rates, return_video_metadata)
    return inputs


def register(*, threads: int = 1) -> None:
    """Make qwen-vl-utils and qwen-omni-utils read video and audio with avdec.

    The change applies to the calling process and to processes forked from it. The packages' own
    settings, such as `vision_process.FPS_MAX_FRAMES`, still apply.

    Args:
        threads: The number of threads that each video's decoder may use.

    Raises:
        ImportError: Neither package is installed, or qwen-vl-utils is older than 0.0.14.

    Example:
        >>> import qwen_vl_utils
        >>> avdec.qwen.register()
        >>> qwen_vl_utils.fetch_video({"video": "clip.mp4", "nframes": 4}).shape
        torch.Size([4, 3, 252, 448])
    """
    has_omni = importlib.util.find_spec("qwen_omni_utils") is not None
    if not has_omni or importlib.util.find_spec("qwen_vl_utils"):
        _replace_video_reader(_vision_process(), threads)
    if has_omni:
        module = importlib.import_module("qwen_omni_utils.v2_5.vision_process")
        _replace_video_reader(module, threads)
        _replace("qwen_omni_utils.v2_5.audio_process", "process_audio_info", process_audio_info)


def _replace(module_name: str, name: str, function: Any) -> None:
    """In that module, and in the packages above it, which have imported it by name."""
    while module_name:
        setattr(sys.modules[module_name], name, function)
        module_name = module_name.rpartition(".")[0]


def _replace_video_reader(module: Any, threads: int) -> None:
    if not hasattr(module, "VIDEO_MAX_TOKEN_NUM"):
        raise ImportError(f"{module.__name__} is too old for avdec: upgrade its package with pip")
    original = inspect.unwrap(module.fetch_video)

    @functools.wraps(original)
    def replacement(
        ele: Request,
        image_patch_size: int = 14,
        return_video_sample_fps: bool = False,
        return_video_metadata: bool = False,
    ) -> Any:
        if _is_images(ele):
            return original(ele, image_patch_size, return_video_sample_fps, return_video_metadata)
        model = Model.with_constants(image_patch_size, vars(module))
        return _fetch(ele, model, return_video_sample_fps, return_video_metadata, threads)

    # A backend alone would have to return full-size frames, and its errors would be hidden.
    _replace(module.__name__, "fetch_video", replacement)
    # Code that has already imported `fetch_video` by name still reaches avdec as the backend.
    module.VIDEO_READER_BACKENDS[BACKEND] = functools.partial(_read_full_size, module, threads)
    module.FORCE_QWENVL_VIDEO_READER = BACKEND
    module.get_video_reader_backend.cache_clear()


def _fetch(
    request: Request, model: Model, with_rate: bool, with_metadata: bool, threads: int
) -> Any:
    _require_torch()
    with open_video(request["video"], threads) as decoder:
        choice = choose_frames(decoder, request, model)
        frames, indices = choice.read_floats(decoder)
    tensor = frames.permute(0, 3, 1, 2)
    video = (tensor, choice.metadata(indices)) if with_metadata else tensor
    return (video, choice.sample_fps) if with_rate else video


def _read_full_size(
    module: Any, threads: int, request: Request
) -> tuple[Any, dict[str, Any], float]:
    import torch

    # A backend is not told the patch size, so the sizing is left to its caller.
    unsized = {key: value for key, value in request.items() if not key.endswith("_pixels")}
    with open_video(request["video"], threads) as decoder:
        choice = choose_frames(
            decoder, unsized, Model.with_constants(Model.patch_size, vars(module))
        )
        frames = decoder.frames(choice.indices, tolerance=choice.tolerance)
    metadata = choice.metadata(frames.indices.tolist())
    return torch.from_numpy(frames.data), metadata, choice.sample_fps


def _require_torch() -> None:
    if not importlib.util.find_spec("torch"):
        raise ImportError(
            "avdec.qwen needs PyTorch, which is not installed: run `pip install torch`"
        )


def _is_images(request: Request) -> bool:
    return isinstance(request["video"], list | tuple)


def _configured_model(patch_size: int) -> Model:
    """Training frameworks change the constants of qwen-vl-utils while they run."""
    # Not imported here: a module that nobody has imported has not been changed.
    module = sys.modules.get("qwen_vl_utils.vision_process")
    return Model.with_constants(patch_size, vars(module) if module else {})


def _vision_parts(conversations: Sequence[Any]) -> Iterator[Request]:
    for part in content_parts(conversations):
        if part.get("type") in _VISION_KEYS or any(key in part for key in _VISION_KEYS):
            yield part


def _vision_process() -> Any:
    hint = 'run: pip install "qwen-vl-utils>=0.0.14" torchvision'
    try:
        from qwen_vl_utils import vision_process
    except ImportError as error:
        raise ImportError(f"images and register() need qwen-vl-utils ({error}); {hint}") from error
    if not hasattr(vision_process, "VIDEO_MAX_TOKEN_NUM"):
        raise ImportError(f"the installed qwen-vl-utils is too old; {hint}")
    return vision_process
