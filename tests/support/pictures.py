"""Frames for the picture converter's tests, and a way to convert them without a decoder."""

import importlib.util
import itertools
import os
import platform
import re
from pathlib import Path

import av
import numpy as np

from support.releases import ONE_THREAD, to_rgb


def _load_binding():
    """The module of tests/core/image_binding.cpp. AVDEC_CORE_BUILD picks a sanitized build."""
    folder = os.environ.get("AVDEC_CORE_BUILD") or Path(__file__).parents[2] / "build" / "core"
    path = Path(folder, "image_binding.so")
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; `make test-core` builds it")
    spec = importlib.util.spec_from_file_location("image_binding", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_binding = _load_binding()

KERNELS = _binding.kernel_names()
UPRIGHT = (False, False, False)
ORIENTATIONS = list(itertools.product([False, True], repeat=3))  # transpose, flip x, flip y

# FFmpeg's numbers for the tags.
BT709, UNSPECIFIED, FCC, BT601, SMPTE240M, BT2020 = 1, 2, 4, 6, 7, 9
LIMITED, FULL = 1, 2
PQ, HLG = 16, 18

GUARD_BYTES = 256
GUARD_VALUE = 0xA5


class Converter:
    """Checks at every call that no byte round the output changes."""

    def __init__(
        self,
        stored_size,
        *,
        size=None,
        crop=None,
        orientation=UPRIGHT,
        interpolation="bilinear",
        precise=False,
        tonemap=False,
        flip=False,
        color="rgb",
        dtype="uint8",
        keeps_codes=False,
        kernels=KERNELS[0],
    ):
        crop = crop or (0, 0, *(stored_size[::-1] if orientation[0] else stored_size))
        self.size = size or crop[2:]
        self._dtype = np.dtype(dtype)
        self._color = color
        spec = _binding.PictureSpec(
            crop=crop,
            size=self.size,
            bars=(0, 0, 0, 0),
            interpolation=interpolation,
            precise=precise,
            tonemap=tonemap,
            flip=flip,
            color=color,
            dtype=dtype,
            keeps_codes=keeps_codes,
            mean=(0, 0, 0),
            deviation=(1, 1, 1),
            plane_stride=0,
        )
        self._native = _binding.PictureConverter(kernels, stored_size, orientation, spec)

    def __call__(self, frame, *, misalignment=0, chroma_location=0):
        width, height = self.size
        shapes = {"gray": (height, width, 1), "yuv420": (height * 3 // 2, width)}
        shape = shapes.get(self._color, (height, width, 3))
        count = np.prod(shape) * self._dtype.itemsize
        memory = np.full(count + 3 * GUARD_BYTES, GUARD_VALUE, np.uint8)
        start = GUARD_BYTES + -memory.ctypes.data % 64 + misalignment
        rgb = memory[start : start + count]
        self._native.convert(frame, rgb, chroma_location)
        assert (memory[:start] == GUARD_VALUE).all(), "wrote before the output"
        assert (memory[start + count :] == GUARD_VALUE).all(), "wrote past the output"
        return rgb.view(self._dtype).reshape(shape)


def convert(frame, *, misalignment=0, chroma_location=0, **options):
    converter = Converter((frame.width, frame.height), **options)
    return converter(frame, misalignment=misalignment, chroma_location=chroma_location)


def pyav_rgb(frame, width=None, height=None):
    if platform.machine() != "x86_64" and width is None and _has_unpaired_column(frame):
        return pyav_rgb(_widened(frame))[:, :-1]  # there swscale leaves that column unwritten
    return to_rgb(frame, width, height)


def _has_unpaired_column(frame):
    paired = re.fullmatch("yuvj?42[02]p|yuva420p", frame.format.name)
    return paired and frame.width % 2 == 1 and frame.height % 2 == 0


def _widened(frame):
    wider = av.VideoFrame(frame.width + 1, frame.height, frame.format.name)
    wider.colorspace, wider.color_range = frame.colorspace, frame.color_range
    for index, plane in enumerate(frame.planes):
        samples(wider, index)[:, : plane.width] = samples(frame, index)[:, : plane.width]
    return wider


def upright(rgb, orientation):
    transpose, flip_x, flip_y = orientation
    rgb = rgb.swapaxes(0, 1) if transpose else rgb
    return rgb[:: -1 if flip_y else 1, :: -1 if flip_x else 1]


def cropped(rgb, crop):
    x, y, width, height = crop
    return rgb[y : y + height, x : x + width]


def random_crop(rng, width, height):
    x, y = int(rng.integers(width)), int(rng.integers(height))
    return x, y, int(rng.integers(width - x)) + 1, int(rng.integers(height - y)) + 1


def samples(frame, plane):
    """A plane of a planar frame as a writable array, with the padding of its rows."""
    dtype = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return np.frombuffer(frame.planes[plane], dtype).reshape(frame.planes[plane].height, -1)


def noise_frame(rng, pixel_format, width, height, matrix=UNSPECIFIED, color_range=LIMITED):
    frame = av.VideoFrame(width, height, pixel_format)
    frame.colorspace, frame.color_range = matrix, color_range
    depth = frame.format.components[0].bits
    for plane in frame.planes:
        if 8 < depth < 16 and (frame.format.is_planar or pixel_format.startswith("gray")):
            order = ">u2" if frame.format.is_big_endian else "<u2"
            words = np.frombuffer(plane, order)
            words[:] = rng.integers(1 << depth, size=words.size)
        else:
            plane.update(rng.bytes(plane.buffer_size))
    return frame


def with_parameters(frame, parameters):
    """The frame with tags that only FFmpeg's setparams filter can set."""
    graph = av.filter.Graph()
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/25"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    graph.link_nodes(source, graph.add("setparams", parameters), graph.add("buffersink"))
    graph.configure()
    graph.push(frame)
    return graph.pull()


def scene(width, height, seed=0):
    """RGB with the statistics of a photograph: a 1/f spectrum, and less detail in colour."""
    rng = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 0.01

    def field(falloff):
        spectrum = np.fft.rfft2(rng.standard_normal((height, width))) / frequency**falloff
        values = np.fft.irfft2(spectrum, (height, width))
        return (values - values.mean()) / values.std()

    colour = np.stack([field(2) for _ in range(3)], -1)
    return (125 + 45 * field(1.2)[..., None] + 30 * colour).clip(0, 255).astype(np.uint8)


def encode_rgb(rgb, pixel_format, matrix="ITU709", color_range="MPEG"):
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
    return frame.reformat(
        format=pixel_format, dst_colorspace=matrix, dst_color_range=color_range, **ONE_THREAD
    )


def errors(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual.astype(np.float64) - expected)
