"""The sound that `register()` gives qwen-omni-utils, which gets its own from the ffmpeg command."""

import av
import numpy as np
import pytest

from avdec._qwen.audio import process_audio_info

RATE = 16_000


def write_tracks(path, tracks):
    """Track `n`, of a layout and a mark as the default, holds the level (n + 1) / 8."""
    with av.open(str(path), "w", container_options={"default_mode": "passthrough"}) as output:
        streams = [output.add_stream("pcm_s16le", RATE, layout=layout) for layout, _ in tracks]
        for stream, (_, is_default) in zip(streams, tracks, strict=True):
            stream.disposition = av.stream.Disposition.default.value if is_default else 0
        for number, stream in enumerate(streams):
            samples = np.full((1, 800 * stream.channels), 4096 * (number + 1), np.int16)
            frame = av.AudioFrame.from_ndarray(samples, "s16", stream.layout.name)
            frame.sample_rate, frame.pts = RATE, 0
            output.mux(stream.encode(frame))


@pytest.mark.parametrize("kind", ["audio", "video"])
@pytest.mark.parametrize(
    ("tracks", "expected"),
    [
        ([("stereo", False), ("mono", True)], 1),
        ([("mono", False), ("stereo", False), ("stereo", False)], 1),
        ([("5.1", False), ("mono", True), ("stereo", True)], 2),
        ([("mono", True), ("mono", True)], 0),
    ],
)
def test_the_default_track_with_the_most_channels_is_taken(tmp_path, kind, tracks, expected):
    write_tracks(path := tmp_path / "a.mkv", tracks)
    [sound] = process_audio_info([{"content": [{"type": kind, kind: str(path)}]}], True)
    assert sound.tolist() == [(expected + 1) / 8] * 800
