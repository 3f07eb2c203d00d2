"""torchcodec's decoders of video, sound and images."""

from avdec.compat._common import unsupported_names
from avdec.compat.torchcodec.decoders._audio_decoder import AudioDecoder, WavDecoder
from avdec.compat.torchcodec.decoders._container import ContainerMetadata, get_container_metadata
from avdec.compat.torchcodec.decoders._images import ImageReadMode, decode_image
from avdec.compat.torchcodec.decoders._metadata import (
    AudioStreamMetadata,
    StreamMetadata,
    VideoStreamMetadata,
)
from avdec.compat.torchcodec.decoders._video_decoder import CpuFallbackStatus, VideoDecoder

SimpleVideoDecoder = VideoDecoder

__all__ = [
    "AudioDecoder",
    "AudioStreamMetadata",
    "ContainerMetadata",
    "CpuFallbackStatus",
    "ImageReadMode",
    "SimpleVideoDecoder",
    "StreamMetadata",
    "VideoDecoder",
    "VideoStreamMetadata",
    "WavDecoder",
    "decode_image",
    "get_container_metadata",
]

__getattr__ = unsupported_names(
    "torchcodec.decoders",
    """AudioCodecParameters AudioConverter AudioPacketDecoder AudioStream AudioStreamHeaderMetadata
    ColorConverter Demuxer DemuxerMetadata FrameIndex ImageMetadata Packet RawAudioSamples RawFrame
    VideoCodecParameters VideoPacketDecoder VideoStream VideoStreamHeaderMetadata decode_avif
    decode_gif decode_heic decode_jpeg decode_png decode_webp get_image_metadata
    get_nvdec_cache_capacity set_cuda_backend set_nvdec_cache_capacity""",
)
