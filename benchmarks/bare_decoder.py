"""libavcodec through ctypes, which costs about a microsecond a call.

PyAV makes Python objects for each packet and frame, which shows on small pictures.
"""

import ctypes
import weakref
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p

import av

from avdec._base.core import find_av_binary

_PADDING_BYTES = 64


class _Parameters(ctypes.Structure):
    """The first fields of AVCodecParameters."""

    _fields_ = (
        ("codec_type", c_int),
        ("codec_id", c_int),
        ("codec_tag", c_uint32),
        ("extradata", c_void_p),
        ("extradata_size", c_int),
    )


class _Packet(ctypes.Structure):
    """The first fields of AVPacket."""

    _fields_ = (("buf", c_void_p), ("pts", c_int64), ("dts", c_int64), ("data", c_void_p))


class _Handle(c_void_p):
    """ctypes would turn a plain c_void_p into an int, and pass that on as 32 bits."""


# Symbols are also looked up in the libraries that av's extension links to.
_ffmpeg = ctypes.CDLL(find_av_binary())
for _name in ("avcodec_find_decoder_by_name", "avcodec_alloc_context3", "av_frame_alloc"):
    getattr(_ffmpeg, _name).restype = _Handle
_ffmpeg.av_mallocz.restype = c_void_p
_ffmpeg.av_packet_alloc.restype = POINTER(_Packet)
_ffmpeg.avcodec_parameters_alloc.restype = POINTER(_Parameters)


class BareDecoder:
    """Holds runs of packets in memory, ready to be decoded by a codec like `model`."""

    def __init__(self, model: av.VideoCodecContext, runs: list[list[bytes]]) -> None:
        self._codec = _ffmpeg.avcodec_find_decoder_by_name(c_char_p(model.name.encode()))
        self._extradata = model.extradata or b""
        self._size = f"{model.width}x{model.height}"
        self._runs = [[_packet(data) for data in run] for run in runs]
        weakref.finalize(self, _free_packets, self._runs)

    def decode(self, threads: int) -> int:
        """Open the codec, decode every run and close it. Returns the number of frames."""
        send, receive = _ffmpeg.avcodec_send_packet, _ffmpeg.avcodec_receive_frame
        context, frame = _ffmpeg.avcodec_alloc_context3(self._codec), _ffmpeg.av_frame_alloc()
        count = 0
        try:
            self._open(context, threads)
            for run in self._runs:
                for packet in [*run, None]:
                    if send(context, packet) < 0:
                        raise RuntimeError("the decoder refused a packet")
                    while receive(context, frame) == 0:
                        count += 1
                _ffmpeg.avcodec_flush_buffers(context)
        finally:
            _ffmpeg.av_frame_free(byref(frame))
            _ffmpeg.avcodec_free_context(byref(context))
        return count

    def _open(self, context: _Handle, threads: int) -> None:
        parameters = _ffmpeg.avcodec_parameters_alloc()
        _ffmpeg.avcodec_parameters_from_context(parameters, context)
        if size := len(self._extradata):
            parameters.contents.extradata = _ffmpeg.av_mallocz(c_size_t(size + _PADDING_BYTES))
            parameters.contents.extradata_size = size
            ctypes.memmove(parameters.contents.extradata, self._extradata, size)
        _ffmpeg.avcodec_parameters_to_context(context, parameters)
        _ffmpeg.avcodec_parameters_free(byref(parameters))
        for name, value in (("video_size", self._size), ("threads", str(threads))):
            _ffmpeg.av_opt_set(context, name.encode(), value.encode(), 0)
        if _ffmpeg.avcodec_open2(context, self._codec, None) < 0:
            raise RuntimeError("the decoder did not open")


def _packet(data: bytes) -> object:
    packet = _ffmpeg.av_packet_alloc()
    if not packet or _ffmpeg.av_new_packet(packet, len(data)) < 0:
        raise MemoryError
    ctypes.memmove(packet.contents.data, data, len(data))
    return packet


def _free_packets(runs: list[list[object]]) -> None:
    for run in runs:
        for packet in run:
            _ffmpeg.av_packet_free(byref(packet))
