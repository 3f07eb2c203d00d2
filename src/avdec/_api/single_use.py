"""Decoders for the data set, which takes one clip from each."""

from __future__ import annotations

from typing import Any

from avdec._api.decoder import AVDecoder


def single_use_decoder(path: str, **options: Any) -> AVDecoder:
    """It stops at the last frame wanted. To stay ready for the next takes up to a GOP more."""
    decoder = AVDecoder(path, **options)
    decoder._media.is_single_use = True
    return decoder
