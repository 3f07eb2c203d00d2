"""torchcodec's image decoders, by Pillow. transformers uses them wherever it finds torchcodec."""

from __future__ import annotations

import enum
import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from torch import Tensor


class ImageReadMode(enum.Enum):
    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = RGBA = 4


_PILLOW_MODES = {"GRAY": "L", "GRAY_ALPHA": "LA", "RGB": "RGB", "RGB_ALPHA": "RGBA"}
_PNG_DEPTH_AT = 24  # in IHDR, which is the first chunk


def decode_image(
    source: Any, *, mode: ImageReadMode | str = "RGB", output_dtype: Any = torch.uint8
) -> Tensor:
    """Decode an upright image as (C, H, W), or an animation as (N, C, H, W)."""
    return _decode(source, mode, output_dtype, None)


def decode_jpeg(
    source: Any,
    *,
    mode: ImageReadMode | str = "RGB",
    output_dtype: Any = torch.uint8,
    device: str | torch.device = "cpu",
) -> Tensor | list[Tensor]:
    if torch.device(device).type != "cpu":
        raise RuntimeError(f"avdec decodes on the CPU, not on the device {device}")
    if isinstance(source, list | tuple):
        return [_decode(each, mode, output_dtype, "JPEG") for each in source]
    return _decode(source, mode, output_dtype, "JPEG")


def decode_png(
    source: Any, *, mode: ImageReadMode | str = "RGB", output_dtype: Any = torch.uint8
) -> Tensor:
    return _decode(source, mode, output_dtype, "PNG")


def decode_webp(
    source: Any, *, mode: ImageReadMode | str = "RGB", output_dtype: Any = torch.uint8
) -> Tensor:
    return _decode(source, mode, output_dtype, "WEBP")


def decode_gif(
    source: Any, *, mode: ImageReadMode | str = "RGB", output_dtype: Any = torch.uint8
) -> Tensor:
    return _decode(source, mode, output_dtype, "GIF")


def decode_avif(
    source: Any,
    *,
    mode: ImageReadMode | str = "RGB",
    output_dtype: Any = torch.uint8,
    num_threads: int = 1,
) -> Tensor:
    return _decode(source, mode, output_dtype, "AVIF")


def _decode(source: Any, mode: Any, output_dtype: Any, only_format: str | None) -> Tensor:
    mode = _checked_mode(mode)
    if output_dtype not in (torch.uint8, torch.uint16, "auto"):
        raise ValueError(f"{output_dtype=} must be torch.uint8, torch.uint16 or 'auto'")
    data = _bytes_of(source)
    name = source if isinstance(source, str | os.PathLike) else f"<{len(data)} bytes>"
    try:
        with Image.open(io.BytesIO(data), formats=[only_format] if only_format else None) as image:
            is_deep_png = image.format == "PNG" and data[_PNG_DEPTH_AT] > 8
            if output_dtype != torch.uint8 and (is_deep_png or image.format == "AVIF"):
                raise NotImplementedError(f"{name}: avdec decodes this image only to torch.uint8")
            pillow_mode = _PILLOW_MODES.get(mode.name) or _stored_mode(image)
            # A JPEG's further pictures are previews or depth maps, and torchcodec ignores a PNG's.
            is_still = image.format in ("MPO", "PNG")
            pictures = [image] if is_still else ImageSequence.Iterator(image)
            pixels = np.stack([_pixels(picture, pillow_mode) for picture in pictures])
    except UnidentifiedImageError as error:
        kind = RuntimeError if only_format else ValueError
        raise kind(f"{name}: not an image in {only_format or 'any known format'}") from error
    except (OSError, SyntaxError) as error:  # Pillow has both for a damaged file
        raise RuntimeError(f"{name}: {error}") from error
    if output_dtype == torch.uint16:
        pixels = pixels.astype(np.uint16) * 257
    return torch.from_numpy(pixels).movedim(-1, -3).squeeze(0)


def _checked_mode(mode: Any) -> ImageReadMode:
    if isinstance(mode, ImageReadMode):
        return mode
    if not isinstance(mode, str):
        raise TypeError(f"mode must be a str or an ImageReadMode, not {type(mode).__name__}")
    if mode.upper() not in ImageReadMode.__members__:
        raise ValueError(f"mode must be one of {list(ImageReadMode.__members__)}, not {mode!r}")
    return ImageReadMode[mode.upper()]


def _bytes_of(source: Any) -> bytes:
    if isinstance(source, str | os.PathLike):
        return Path(source).read_bytes()
    return source.numpy().tobytes() if isinstance(source, Tensor) else bytes(memoryview(source))


def _stored_mode(image: Image.Image) -> str:
    if image.mode == "CMYK":
        raise NotImplementedError("avdec decodes a CMYK image only as RGB or gray, not unchanged")
    is_gray = image.format != "GIF" and Image.getmodebase(image.mode) == "L"
    has_alpha = image.mode.endswith("A") or (
        (image.mode == "P" or image.format == "GIF") and "transparency" in image.info
    )
    return ("L" if is_gray else "RGB") + "A" * has_alpha


def _pixels(picture: Image.Image, mode: str) -> Any:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # 16-bit gray, which `convert` would clip
        picture = Image.fromarray(np.rint(np.asarray(picture) / 257).astype(np.uint8))
    return np.atleast_3d(np.asarray(picture.convert(mode)))
