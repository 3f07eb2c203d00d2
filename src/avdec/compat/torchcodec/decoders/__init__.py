"""torchcodec's decoders of video, audio and images."""

from avdec.compat._common import unsupported_names
from avdec.compat.torchcodec.decoders._audio_decoder import AudioDecoder, WavDecoder
from avdec.compat.torchcodec.decoders._container import (
    ContainerMetadata,
    DemuxerMetadata,
    get_container_metadata,
)
from avdec.compat.torchcodec.decoders._cuda_settings import (
    get_nvdec_cache_capacity,
    set_cuda_backend,
    set_nvdec_cache_capacity,
)
from avdec.compat.torchcodec.decoders._images import (
    ImageReadMode,
    decode_avif,
    decode_gif,
    decode_image,
    decode_jpeg,
    decode_png,
    decode_webp,
)
from avdec.compat.torchcodec.decoders._metadata import (
    AudioStreamHeaderMetadata,
    AudioStreamMetadata,
    StreamMetadata,
    VideoStreamHeaderMetadata,
    VideoStreamMetadata,
)
from avdec.compat.torchcodec.decoders._video_decoder import CpuFallbackStatus, VideoDecoder

SimpleVideoDecoder = VideoDecoder

__all__ = [
    "AudioDecoder",
    "AudioStreamHeaderMetadata",
    "AudioStreamMetadata",
    "ContainerMetadata",
    "CpuFallbackStatus",
    "DemuxerMetadata",
    "ImageReadMode",
    "SimpleVideoDecoder",
    "StreamMetadata",
    "VideoDecoder",
    "VideoStreamHeaderMetadata",
    "VideoStreamMetadata",
    "WavDecoder",
    "decode_avif",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "decode_webp",
    "get_container_metadata",
    "get_nvdec_cache_capacity",
    "set_cuda_backend",
    "set_nvdec_cache_capacity",
]

__getattr__ = unsupported_names(
    "torchcodec.decoders",
    """AudioCodecParameters AudioConverter AudioPacketDecoder AudioStream ColorConverter Demuxer
    FrameIndex ImageMetadata Packet RawAudioSamples RawFrame VideoCodecParameters
    VideoPacketDecoder VideoStream decode_heic get_image_metadata""",
)
