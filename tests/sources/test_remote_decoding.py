"""URLs and fsspec files through AVDecoder, from loopback servers."""

import io
import multiprocessing
import pickle

import av
import fsspec
import numpy as np
import pytest
from support.encoding import encode_video, write_video
from support.http_server import recorded_waits, serving
from support.reference import DATA, reference

from avdec import AVDecError, AVDecoder, DecodeTimeout

VIDEO = DATA / "h264_b_pyramid_aac.mp4"
WANTED = [-1, 50, 0]
GOP_REPEATS = 120

OPENERS = {
    "url": lambda url: url,
    "file": lambda url: fsspec.filesystem("http").open(url),
    "unopened file": fsspec.open,
}
each_opener = pytest.mark.parametrize("opener", OPENERS.values(), ids=OPENERS)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    recorded_waits(monkeypatch)


def noise(count):
    """Arguments for a video that is large for its length, and quick to encode."""
    frames = np.random.default_rng(0).integers(0, 256, (count, 96, 160, 3), np.uint8)
    return {"frames": frames, "size": (160, 96), "gop": 25, "options": {"preset": "ultrafast"}}


@pytest.fixture(scope="module", params=["", "faststart"], ids=["moov last", "moov first"])
def long_mp4(request, tmp_path_factory):
    """Two minutes with sound, as one second's packets repeated."""
    path = tmp_path_factory.mktemp("remote") / "long.mp4"
    second = encode_video(audio="aac", **noise(25))
    options = {"movflags": request.param} if request.param else {}
    with av.open(str(path), "w", container_options=options) as output:
        for repeat in range(GOP_REPEATS):
            with av.open(io.BytesIO(second)) as source:
                for stream in source.streams if repeat == 0 else ():
                    output.add_stream_from_template(stream)
                for packet in source.demux():
                    if packet.size and 0 <= packet.pts * packet.time_base < 1:
                        shift = int(repeat / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = output.streams[packet.stream.index]
                        output.mux(packet)
    return path.read_bytes()


def moov_size(data):
    at = 0
    while data[at + 4 : at + 8] != b"moov":
        at += int.from_bytes(data[at : at + 4])
    return int.from_bytes(data[at : at + 4])


def assert_decodes(decoder, source=VIDEO):
    frames = decoder.frames(WANTED, layout="NHWC").data
    assert np.array_equal(frames, reference(source).frames[WANTED])


@each_opener
def test_a_clip_fetches_the_moov_box_its_gops_and_under_a_megabyte(long_mp4, opener):
    def clip(source):
        return AVDecoder(source, output="numpy").clip(70.5, 1, num=8, sample_rate=16_000)

    with serving(long_mp4) as server:
        remote = clip(opener(server.url))
    local = clip(long_mp4)
    assert np.array_equal(remote.video.data, local.video.data)
    assert np.array_equal(remote.audio.data, local.audio.data)
    allowed = moov_size(long_mp4) + 2 * len(long_mp4) / GOP_REPEATS + 1_000_000
    assert server.bytes_sent <= allowed < len(long_mp4) / 10


def test_nothing_is_fetched_before_the_first_use():
    with serving(VIDEO.read_bytes()) as server:
        decoder = pickle.loads(pickle.dumps(AVDecoder(server.url)))
        assert not server.answers
        assert_decodes(decoder)


@pytest.mark.parametrize("container", ["matroska", "mpegts"])
def test_a_given_index_spares_the_scan(container):
    data = encode_video(container, **noise(400))
    index = AVDecoder(data).export_index()
    with serving(data) as server:
        frames = AVDecoder(server.url, index=index).frames([210], layout="NHWC").data
    assert np.array_equal(frames[0], reference(data).frames[210])
    assert server.bytes_sent < len(data) / 2


@each_opener
def test_a_server_that_ignores_range_is_read_once(opener):
    data = encode_video(**noise(75))
    with serving(data, honours_range=False) as server:
        decoder = AVDecoder(opener(server.url))
        assert_decodes(decoder, data)
        assert_decodes(decoder, data)
    assert server.bytes_sent == len(data)


@pytest.mark.parametrize("on_damage", ["raise", "previous"])
@pytest.mark.parametrize("honours_range", [True, False])
@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "avi"])
def test_a_dropped_connection_is_an_io_error_never_a_short_video(
    container, honours_range, on_damage, tmp_path
):
    options = {"movflags": "faststart"} if container == "mp4" else {}
    path = tmp_path / "video"  # "faststart" needs a file
    data = write_video(
        path, container=container, container_options=options, **noise(30)
    ).read_bytes()
    with serving(data, honours_range=honours_range, drops_at=len(data) * 2 // 3) as server:
        decoder = AVDecoder(server.url, on_damage=on_damage)
        with pytest.raises(OSError, match="/media") as caught:
            decoder.frames()
        assert not isinstance(caught.value, AVDecError)
        server.drops_at = None
        assert np.array_equal(decoder.frames(layout="NHWC").data, reference(data).frames)


@pytest.mark.parametrize(
    "name", ["wav_plain.wav", "flac_unknown_length.flac", "mp3_gapless.mp3", "vorbis_overlap.ogg"]
)
def test_a_dropped_connection_never_gives_short_audio(name):
    data = (DATA / name).read_bytes()
    with serving(data, drops_at=len(data) - 2000) as server:
        decoder = AVDecoder(server.url)
        with pytest.raises(OSError, match="/media"):
            decoder.audio()
        server.drops_at = None
        assert np.array_equal(decoder.audio().data, AVDecoder(data).audio().data)


@each_opener
def test_a_pickle_reopens_the_url(long_mp4, opener):
    with serving(long_mp4) as server:
        decoder = AVDecoder(opener(server.url), output="numpy")
        expected = decoder.frames([1000]).data
        pickled = pickle.dumps(decoder)
        assert len(pickled) < len(long_mp4) / 100
        assert np.array_equal(pickle.loads(pickled).frames([1000]).data, expected)


def decode_in_child(decoder, expected):
    assert np.array_equal(decoder.frames([2000]).data, expected)


@pytest.mark.integration
@each_opener
def test_parent_and_child_both_decode_after_a_fork(long_mp4, opener):
    expected = AVDecoder(long_mp4, output="numpy").frames([2000]).data
    with serving(long_mp4) as server:
        decoder = AVDecoder(opener(server.url), output="numpy", timeout=60)
        decoder.frames([10])
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=decode_in_child, args=(decoder, expected))
        child.start()
        decode_in_child(decoder, expected)
        child.join()
    assert child.exitcode == 0


def test_a_member_of_a_remote_shard_with_several_threads():
    data = VIDEO.read_bytes()
    with serving(bytes(3_000_000) + data + bytes(3_000_000)) as server:
        assert_decodes(AVDecoder(server.url, offset=3_000_000, length=len(data), threads=2))
    assert server.bytes_sent < 3 * len(data)


def test_other_filesystems():
    memory = fsspec.filesystem("memory")
    memory.pipe("/avdec-test.mp4", VIDEO.read_bytes())
    with memory.open("/avdec-test.mp4") as in_memory, fsspec.open(VIDEO) as on_disk:
        for source in "memory://avdec-test.mp4", VIDEO.as_uri(), in_memory, on_disk:
            assert_decodes(decoder := AVDecoder(source))
            assert_decodes(pickle.loads(pickle.dumps(decoder)))
    memory.rm("/avdec-test.mp4")


def test_a_missing_url_and_a_silent_server():
    with serving(VIDEO.read_bytes()) as server:
        with pytest.raises(FileNotFoundError):
            AVDecoder(server.url + "-gone").frames([0])
        server.may_answer.clear()
        with pytest.raises(DecodeTimeout) as caught:
            AVDecoder(f"{server.url}?token=secret", timeout=0.05).frames([0])
    assert str(caught.value).count(server.url) == 1
    assert "secret" not in str(caught.value)
