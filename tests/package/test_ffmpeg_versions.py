"""Choosing the build of the core that fits av's FFmpeg, and what only newer ones can read."""

import io
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.encoding import draw_frame, encode_video, read_frame_number
from support.exactness import open_decoder
from support.reference import reference
from support.releases import FFMPEG_MAJOR

from avdec import AVDecError, InvalidMediaError
from avdec._base.core import AVCODEC_VERSION


def import_error_with_av_of(folder, c_source):
    (folder / "av").mkdir()
    (folder / "av" / "__init__.py").touch()
    compiler = ["cc", "-shared", "-xc", "-", "-o", folder / "av" / "_core.so"]
    subprocess.run(compiler, input=c_source, text=True, check=True)
    command = [sys.executable, "-c", "import avdec"]
    paths = os.pathsep.join([str(folder), *sys.path])
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True
    )
    return result.stderr.splitlines()[-1]


def test_the_build_is_the_one_for_the_ffmpeg_that_av_reports():
    program = "import av, avdec._base.core as c; print(c.native.__name__, av.ffmpeg_version_info)"
    module, version = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert module == f"avdec._native_ffmpeg{version[0]}"


@pytest.mark.integration
@pytest.mark.parametrize(
    ("c_source", "cause"),
    [
        ("int avcodec_version() { return 60 << 16 | 31 << 8; }", "its libavcodec is 60.31"),
        ("int avcodec_version() { return 64 << 16; }", "its libavcodec is 64.0"),
        (f"int avcodec_version() {{ return {AVCODEC_VERSION[0]} << 16; }}", "it lacks av"),
        ("int unrelated;", "avcodec_version"),
    ],
)
def test_another_ffmpeg_is_refused_with_the_versions_that_work(c_source, cause, tmp_path):
    message = import_error_with_av_of(tmp_path, c_source)
    assert message.startswith("ImportError") and cause in message
    assert {7: "(av 15)", 8: "(av 16 to 18)", 9: "(av 19)"}[FFMPEG_MAJOR] in message


@pytest.mark.parametrize(
    ("pixel_format", "size"), [("yuv420p", (95, 61)), ("yuv420p10le", (96, 64))]
)
def test_interpolated_chroma_is_close_to_that_of_the_reference(pixel_format, size):
    file = encode_video("matroska", codec="ffv1", pixel_format=pixel_format, size=size, frames=2)
    error = open_decoder(file).frames(layout="NHWC").data.astype(int) - reference(file).frames
    assert np.abs(error).mean() < 0.1


def test_an_animated_webp_is_read_or_the_error_says_which_av_does():
    pictures = [Image.fromarray(draw_frame(number)) for number in range(5)]
    file = io.BytesIO()
    pictures[0].save(file, "WEBP", save_all=True, append_images=pictures[1:], duration=40)
    if FFMPEG_MAJOR < 9:
        with pytest.raises(InvalidMediaError, match="animated WebP needs av 19 or newer"):
            open_decoder(file).frames([0])
    else:
        frames = open_decoder(file).frames([4, 0, 2], layout="NHWC")
        assert [read_frame_number(frame) for frame in frames.data] == [4, 0, 2]
        assert np.allclose(frames.seconds, [0.16, 0, 0.08])


@pytest.mark.parametrize(
    ("container", "old", "new", "name"),
    [
        ("mov", b"jpeg", b"apv1", "APV"),
        ("mov", b"jpeg", b"aprh", "ProRes RAW"),
        ("matroska", b"V_MPEG4/ISO/AVC", b"V_MPEGI/ISO/VVC", "VVC in Matroska"),
    ],
)
def test_only_ffmpeg_7_names_a_newer_av_for_what_8_added(container, old, new, name):
    settings = {"codec": "mjpeg", "pixel_format": "yuvj420p"} if container == "mov" else {}
    mislabelled = encode_video(container, **settings).replace(old, new)
    with pytest.raises(AVDecError) as caught:
        open_decoder(mislabelled).frames([0])
    assert (f"{name} needs av 16 or newer" in str(caught.value)) == (FFMPEG_MAJOR == 7)


def test_a_photo_with_a_second_picture_inside_gives_its_first():
    file = io.BytesIO()
    first, second = (Image.fromarray(draw_frame(number)) for number in (5, 9))
    first.save(file, "MPO", save_all=True, append_images=[second])
    assert read_frame_number(open_decoder(file).frames([0], layout="NHWC").data[0]) == 5
