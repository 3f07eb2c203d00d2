"""Limits, timeouts, Ctrl-C, and files that name other files."""

import io
import os
import select
import shutil
import signal
import socket
import struct
import time

import pytest
from support.encoding import encode_video
from support.reference import DATA, reference

from avdec import AVDecoder, DecodeTimeout, InvalidMediaError, LimitError, Limits

PLAIN = DATA / "h264_plain.mp4"
KINDS = ["h264_plain.mp4", "h264_clock_wraps.ts", "vp9_alt_ref.webm", "gif_uneven_delays.gif"]


@pytest.mark.parametrize("name", KINDS)
def test_pixel_and_index_limits_are_exact_and_say_how_to_raise_them(name):
    count, height, width, _ = reference(DATA / name).frames.shape
    for limit, value in ("max_pixels", width * height), ("max_index_entries", count):
        assert AVDecoder(DATA / name, limits=Limits(**{limit: value})).num_frames == count
        with pytest.raises(LimitError, match=rf"{name}: frames: .*avdec\.Limits\({limit}="):
            AVDecoder(DATA / name, limits=Limits(**{limit: value - 1})).frames([0])


def test_pixel_limit_holds_where_the_picture_grows():
    growing = encode_video("mpegts", frames=200) + encode_video("mpegts", size=(320, 240), frames=2)
    with pytest.raises(LimitError, match="max_pixels"):
        AVDecoder(growing, limits=Limits(max_pixels=20_000)).frames()


def test_stream_limit():
    with pytest.raises(LimitError, match="max_streams"):
        AVDecoder(DATA / "h264_aac_live.flv", limits=Limits(max_streams=1)).frames([0])


def test_output_limit_comes_before_any_decoding_and_points_to_iter_frames():
    decoder = AVDecoder(PLAIN, output="numpy", limits=Limits(max_output_bytes=10 * 160 * 96 * 3))
    for call in decoder.frames, decoder.get_video, lambda: decoder.clip(0, 1, num=11):
        with pytest.raises(LimitError, match=r"max_output_bytes.*iter_frames"):
            call()
    assert decoder.stats.packets_decoded == 0
    assert sum(len(batch.data) for batch in decoder.iter_frames(10)) == 100


@pytest.mark.parametrize(
    "arguments", [{"fps": 1e15}, {"num": 10**15}, {"width": 10**6, "height": 10**6}]
)
def test_default_limits_stop_absurd_requests(arguments):
    # Running out of memory is a LimitError too, but names no limit.
    with pytest.raises(LimitError, match=r"avdec\.Limits\(max_"):
        AVDecoder(PLAIN).frames(**arguments)


def patched(content, marker, offset, replacement):
    at = content.rindex(marker) + offset
    return content[:at] + replacement + content[at + len(replacement) :]


def test_default_limits_stop_headers_that_promise_too_much():
    many_samples = patched(PLAIN.read_bytes(), b"stsz", 8, struct.pack(">II", 1, 2**31 - 1))
    with pytest.raises(LimitError, match="max_index_entries"):
        AVDecoder(many_samples).frames([0])
    gif = (DATA / "gif_uneven_delays.gif").read_bytes()
    with pytest.raises(LimitError, match="max_pixels"):
        AVDecoder(patched(gif, b"GIF89a", 6, b"\xff" * 4)).frames([0])


class WatchedFile(io.BytesIO):
    on_read = None

    def read(self, size=-1):
        if self.on_read:
            self.on_read()
        return super().read(size)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", KINDS[:3])
def test_timeout_leaves_the_decoder_usable(name, threads):
    file = WatchedFile((DATA / name).read_bytes())
    decoder = AVDecoder(file, timeout=1, threads=threads, output="numpy")
    if threads == 2:
        assert decoder.num_frames == 100
    file.on_read = lambda: time.sleep(1.05)
    with pytest.raises(DecodeTimeout, match="frames: ") as caught:
        decoder.frames()
    assert isinstance(caught.value, TimeoutError)
    file.on_read = None
    assert reference(DATA / name).matches(decoder.frames([7], layout="NHWC").data[0], 7)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_ends_a_long_call(threads):
    endless = encode_video("h264", size=(640, 480), frames=12) * 3000
    decoder = AVDecoder(endless, threads=threads, output="numpy")
    count = decoder.num_frames
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            decoder.frames(width=8)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert decoder.stats.packets_decoded < count / 2
    assert decoder.frames([5]).valid.all()


REFERENCES = {
    "list.ffconcat": "ffconcat version 1.0\nfile {target}\n",
    "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:4,\n{target}\n"
    "#EXT-X-ENDLIST\n",
    "list.mpd": '<?xml version="1.0"?><MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static" '
    'profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet '
    'mimeType="video/mp4"><Representation id="1" bandwidth="1"><BaseURL>{target}</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>",
    "session.sdp": "v=0\no=- 0 0 IN IP4 127.0.0.1\ns=x\nc=IN IP4 127.0.0.1\nt=0 0\n"
    "m=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n",
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_file_opens_no_other_file_or_socket(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "h264_clock_wraps.ts", "other.ts")
    os.mkfifo("pipe.ts")  # whoever opened this would wait for ever
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        for target in "other.ts", "pipe.ts", f"http://127.0.0.1:{port}/other.ts":
            for path in tmp_path / name, tmp_path / "disguised.mp4":
                path.write_text(REFERENCES[name].format(target=target, port=port))
                with pytest.raises(InvalidMediaError):
                    AVDecoder(path).frames([0])
        assert select.select([listener], [], [], 0)[0] == []
