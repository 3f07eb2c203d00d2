"""What differs between the releases of av that the tests run on."""

import av

from avdec._base.core import AVCODEC_VERSION

AV_RELEASE = int(av.__version__.partition(".")[0])
FFMPEG_MAJOR = AVCODEC_VERSION[0] - 54  # avdec's, which AVDEC_TEST_AV can make another than av's
# The stored indexes were made with 8.1, and any other FFmpeg rebuilds them.
IS_FFMPEG_OF_SAMPLES = AVCODEC_VERSION == (62, 28)

ONE_THREAD = {"threads": 1} if AV_RELEASE >= 17 else {}  # for `reformat`
ANY_METADATA = {"metadata_errors": "replace"} if AV_RELEASE < 19 else {}  # for `av.open`


def to_rgb(frame, width=None, height=None, pixel_format="rgb24", converter=None):
    """The frame's pixels as its tags say. Before av 17, only the scale filter heeds them."""
    width, height = width or frame.width, height or frame.height
    if AV_RELEASE >= 17:
        converter = converter or av.video.reformatter.VideoReformatter()
        return converter.reformat(frame, width, height, pixel_format, threads=1).to_ndarray()
    graph = av.filter.Graph()
    source = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/25"
    graph.link_nodes(
        graph.add("buffer", f"{source}:colorspace={frame.colorspace}:range={frame.color_range}"),
        graph.add("scale", f"{width}:{height}:flags=bilinear:interl=-1:threads=1"),
        graph.add("format", pixel_format),
        graph.add("buffersink"),
    ).configure()
    graph.push(frame)
    return graph.pull().to_ndarray()
