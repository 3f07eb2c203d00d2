"""torchcodec's decode_image, by Pillow. transformers uses it wherever it finds torchcodec."""

from __future__ import annotations

import enum
import io
import os
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps, ImageSequence
from torch import Tensor


class ImageReadMode(enum.Enum):
    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = RGBA = 4


_PILLOW_MODES = {"GRAY": "L", "GRAY_ALPHA": "LA", "RGB": "RGB", "RGB_ALPHA": "RGBA"}


def decode_image(
    source: Any, *, mode: ImageReadMode | str = "RGB", output_dtype: Any = torch.uint8
) -> Tensor:
    """Upright uint8 (C, H, W), or (N, C, H, W) for an animation."""
    name = mode.name if isinstance(mode, ImageReadMode) else mode.upper()
    if name not in ImageReadMode.__members__:
        raise ValueError(f"mode must be one of {list(ImageReadMode.__members__)}, not {mode!r}")
    if name == "UNCHANGED" or output_dtype != torch.uint8:
        raise NotImplementedError(f"avdec's decode_image takes no {mode=} with {output_dtype=}")
    if not isinstance(source, str | os.PathLike):
        source = io.BytesIO(source.numpy().tobytes() if isinstance(source, Tensor) else source)
    pillow_mode = _PILLOW_MODES[ImageReadMode[name].name]
    with Image.open(source) as image:
        # A JPEG's further pictures are previews or depth maps, and torchcodec ignores a PNG's.
        is_still = image.format in ("MPO", "PNG")
        pictures = [image] if is_still else ImageSequence.Iterator(image)
        pixels = np.stack([_pixels(picture, pillow_mode) for picture in pictures])
    return torch.from_numpy(pixels).movedim(-1, -3).squeeze(0)


def _pixels(picture: Image.Image, mode: str) -> Any:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # 16-bit gray, which `convert` would clip
        picture = Image.fromarray(np.rint(np.asarray(picture) / 257).astype(np.uint8))
    return np.atleast_3d(np.asarray(picture.convert(mode)))
