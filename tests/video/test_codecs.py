"""Codecs whose headers avdec does not read, and pixel formats, against a start-to-end decode."""

import pytest
from support.encoding import encode_video
from support.exactness import assert_exact, assert_reads, open_decoder
from support.reference import reference

# encoder, container, pixel format
CODECS = [
    "wmv1 asf yuv420p",
    "wmv2 asf yuv420p",
    "wmv2 avi yuv420p",
    "flv flv yuv420p",
    "flv swf yuv420p",
    "flashsv flv bgr24",
    "msmpeg4v2 avi yuv420p",
    "msmpeg4 avi yuv420p",
    "msmpeg4 matroska yuv420p",
    "h261 h261 yuv420p",
    "h263 3gp yuv420p",
    "h263 h263 yuv420p",
    "h263p avi yuv420p",
    "rv10 rm yuv420p",
    "rv20 rm yuv420p",
    "svq1 mov yuv410p",
    "snow avi yuv420p",
    "mpeg1video mpeg yuv420p",
    "mpeg1video mpeg1video yuv420p",
    "mpeg2video mxf yuv420p",
    "ffv1 matroska yuv420p",
    "ffv1 avi yuv444p16le",
    "ffvhuff avi yuv420p",
    "huffyuv avi yuv422p",
    "utvideo avi gbrp",
    "magicyuv avi yuv420p",
    "png mov rgb24",
    "png avi rgba",
    "png image2pipe rgb24",
    "apng apng rgb24",
    "gif gif rgb8",
    "mjpeg mjpeg yuvj420p",
    "mjpeg mov yuvj444p",
    "jpeg2000 mov yuv420p",
    "prores_ks matroska yuv422p10le",
    "qtrle mov rgb24",
    "rpza mov rgb555le",
    "msvideo1 avi rgb555le",
    "zmbv avi bgr0",
    "rawvideo avi bgr24",
    "rawvideo avi yuv420p",
    "rawvideo mov uyvy422",
    "rawvideo matroska yuv420p",
    "rawvideo nut gray16le",
    "rawvideo yuv4mpegpipe yuv420p",
    "v210 mov yuv422p10le",
]
SIZES = {"h261": (176, 144), "h263": (128, 96)}


@pytest.mark.parametrize("case", CODECS)
def test_codec(case):
    codec, container, pixel_format = case.split()
    size = SIZES.get(codec, (64, 48))
    arguments = {"codec": codec, "pixel_format": pixel_format, "size": size}
    file = encode_video(container, frames=20, gop=6, **arguments)
    is_bare = container in SIZES  # These have a frame rate of their own.
    assert_exact(file, reference(file) if is_bare else reference(file).evenly_timed())


def test_a_palette_that_only_the_first_packet_brings():
    file = encode_video("mov", codec="qtrle", pixel_format="gray", frames=20, gop=6)
    decoder = open_decoder(file)
    for wanted in [19], [7, 13], [0], range(20):
        assert_reads(decoder, wanted, reference(file))


# encoder, pixel format, width, height
FORMATS = [
    "libx264 yuv420p10le 96 64",
    "libx264 yuv422p 96 63",
    "libx264 yuv444p10le 95 61",
    "libx264 yuvj420p 90 50",
    "libx264 gray 91 53",
    "libx264rgb rgb24 91 53",
    "libx265 yuv420p12le 96 64",
    "libx265 yuv422p10le 98 66",
    "libx265 yuv444p12le 97 65",
    "libvpx yuv420p 95 61",
    "libvpx-vp9 yuv420p 95 61",
    "libvpx-vp9 yuv422p 96 64",
    "libvpx-vp9 gbrp 96 64",
    "libsvtav1 yuv420p10le 98 66",
    "mpeg4 yuv420p 95 61",
    "mpeg2video yuv420p 95 61",
]


@pytest.mark.parametrize("case", FORMATS)
def test_pixel_format_and_odd_size(case):
    codec, pixel_format, *size = case.split()
    container = "webm" if codec == "libvpx" else "mp4"
    arguments = {"codec": codec, "pixel_format": pixel_format, "size": tuple(map(int, size))}
    assert_exact(encode_video(container, frames=16, gop=9, **arguments))
