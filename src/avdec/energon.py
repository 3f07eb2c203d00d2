"""Makes a Megatron-Energon dataset decode its audio and video with avdec."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from megatron.energon import SampleDecoder as _EnergonDecoder
from megatron.energon.flavors.webdataset.sample_decoder import GuessingHandlerWrapper
from webdataset.autodecode import Decoder

from avdec import AVWebdatasetDecoder

__all__ = ["SampleDecoder"]


class SampleDecoder(_EnergonDecoder):  # type: ignore[misc]
    """An Energon sample decoder that uses avdec for audio and video.

    Set it as the `decoder` of your task encoder. The audio and video parts of each sample become
    `AVDecoder`s, and Energon decodes all other parts as before.

    Args:
        decoder_options: Keyword arguments for each `AVDecoder`.
        options: The options of Energon's `SampleDecoder`, such as `av_decode` and `image_decode`.

    Example:
        >>> from megatron.energon import DefaultTaskEncoder
        >>> class Encoder(DefaultTaskEncoder):
        ...     decoder = avdec.energon.SampleDecoder()
        >>> sample = {"__key__": "0", "mp4": pathlib.Path("clip.mp4").read_bytes()}
        >>> Encoder.decoder(sample)["mp4"].num_frames
        100
    """

    def __init__(self, *, decoder_options: Mapping[str, Any] | None = None, **options: Any) -> None:
        super().__init__(**options)
        config = self.config()
        handler = AVWebdatasetDecoder(
            config["video_decode_audio"], config["av_decode"], decoder_options=decoder_options
        )
        handlers = GuessingHandlerWrapper.wrap(config["guess_content"], [handler])
        self._decode_media = Decoder(handlers, post=[])

    def __call__(self, sample: dict[str, Any]) -> dict[str, Any]:
        decoded: dict[str, Any] = self._decode_media(sample)
        rest = {
            key: sample[key]
            for key, value in decoded.items()
            if isinstance(value, bytes) or key.startswith("__")
        }
        decoded.update(super().__call__(rest))
        return decoded
