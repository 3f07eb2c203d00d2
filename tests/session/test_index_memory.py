"""An `IndexMemory` spares later decoders a pass over the file, and never changes a result."""

import copy
import mmap
import os
import pickle
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.corruption import corrupt, media_files
from support.encoding import encode_video, read_frame_number
from support.http_server import serving
from support.reference import DATA
from support.sound import remux

import avdec
from avdec._base.index_memory import IndexMemory
from avdec._catalog.location import Embedded, Location, Member
from avdec._sources.source import LocalPath


@pytest.fixture(scope="module")
def content():
    return encode_video("matroska", frames=900, audio="flac")


@pytest.fixture
def video(content, tmp_path):
    (path := tmp_path / "video.mkv").write_bytes(content)
    return path


@pytest.fixture
def memory():
    return IndexMemory()


@pytest.fixture
def keeping_small_files(monkeypatch):
    monkeypatch.setattr("avdec._session.remembered._SMALL_FILE_BYTES", 0)


def opened(where, memory, **options):
    location = where if isinstance(where, Location) else Location(str(where))
    return location.open(index_memory=memory, output="numpy", **options)


def draw(where, memory):
    """The last frame's number, the count of frames and some sound; and the bytes read for them."""
    with opened(where, memory) as decoder:
        number = read_frame_number(decoder.frames([-1], layout="NHWC").data[0])
        sound = decoder.audio(30, 31, pad=True).data.tobytes()
        return (number, decoder.num_frames, sound), decoder.stats.bytes_read


def test_a_later_decoder_scans_neither_picture_nor_sound(video, memory):
    (first, first_bytes), (later, later_bytes) = draw(video, memory), draw(video, memory)
    assert first == later == draw(video, None)[0]
    assert later_bytes < video.stat().st_size / 3 < first_bytes


def test_a_remembered_index_is_exported_like_any_other(video, memory):
    assert len({opened(video, each).export_index() for each in (None, memory, memory)}) == 1


def test_members_of_one_shard_are_told_apart(content, tmp_path, memory):
    other = encode_video("matroska", frames=800, audio="flac")
    (shard := tmp_path / "shard.tar").write_bytes(content + other)
    places = (0, len(content)), (len(content), len(other))
    members = [Location(str(shard), Member("a.mkv", *place)) for place in places]
    draws = [draw(member, memory) for member in members * 2]
    assert [result[0] for result, _ in draws] == [899, 799, 899, 799]
    assert all(bytes_read < len(other) / 3 for _, bytes_read in draws[2:])


def spoiled(content, filler):
    """With the size and the ends of the whole, so with its fingerprint."""
    third = len(content) // 3
    return content[:third] + filler * third + content[2 * third :]


def test_a_url_is_remembered_for_one_version_and_query(content, memory):
    with serving(spoiled(content, b"\xaa")) as server:
        assert opened(server.url, memory).num_frames < 900
        server.data = content
        assert opened(f"{server.url}?id=2", memory).num_frames == 900
        server.etag = '"2"'
        (first, first_bytes), (later, later_bytes) = (draw(server.url, memory) for _ in range(2))
    assert first == later and first[:2] == (899, 900)
    assert later_bytes < first_bytes / 3


def test_nothing_is_kept_where_a_change_would_not_show(content, memory):
    draw(Location("a.mkv", embedded=Embedded(lambda _: content, 0)), memory)
    with serving(content, etag=None) as server:
        draw(server.url, memory)
    assert memory.held_bytes == 0


@pytest.mark.parametrize(("age_seconds", "is_known"), [(0, False), (10, True)])
def test_a_date_in_whole_seconds_is_trusted_once_it_is_past(age_seconds, is_known, monkeypatch):
    date_ns = (int(time.time()) - age_seconds) * 10**9
    status = SimpleNamespace(st_dev=1, st_ino=1, st_size=1, st_mtime_ns=0, st_ctime_ns=date_ns)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fstat", lambda _: status)
        identity = LocalPath("a").identity(3)
    assert (identity is not None) == is_known


@pytest.mark.parametrize("how", ["rewritten", "replaced"])
def test_a_file_that_changed_but_kept_its_size_and_date(how, content, video, memory):
    wanted, _ = draw(video, None)
    video.write_bytes(spoiled(content, b"\xaa"))
    before = video.stat()
    assert draw(video, memory)[0][1] < 900
    time.sleep(0.02)  # the kernel's dates move in steps
    (new := video if how == "rewritten" else video.with_name("new")).write_bytes(content)
    os.utime(new, ns=(before.st_atime_ns, before.st_mtime_ns))
    new.replace(video)
    assert draw(video, memory)[0] == wanted


def test_a_download_that_fills_its_holes_through_a_mapping(content, video, memory):
    wanted, _ = draw(video, None)
    with open(video, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:] = spoiled(content, b"\0")  # only the first write to a page sets the dates
        assert draw(video, memory)[0][1] < 900
        mapping[:] = content
        assert draw(video, memory)[0] == wanted


def test_tighter_limits_still_hold(video, memory):
    draw(video, memory)
    with pytest.raises(avdec.LimitError):
        _ = opened(video, memory, limits=avdec.Limits(max_index_entries=100)).num_frames


def test_cheap_indexes_take_no_room(tmp_path, memory):
    files = {"mp4": {"frames": 900, "audio": "aac"}, "matroska": {"frames": 30, "audio": "aac"}}
    for container, arguments in files.items():
        (path := tmp_path / container).write_bytes(encode_video(container, **arguments))
        draw(path, memory)
    assert memory.held_bytes == 0


def frames_of(decoder, indices):
    frames = decoder.frames(indices, width=16)
    return frames.data.tobytes(), frames.seconds.tolist(), frames.valid.tolist()


def sound_of(decoder, *seconds):
    return decoder.has_audio_stream() and decoder.audio(*seconds, pad=bool(seconds)).data.tobytes()


QUESTIONS = [
    lambda decoder: sound_of(decoder, 0.3, 0.6),
    lambda decoder: frames_of(decoder, [0]),
    lambda decoder: (frames_of(decoder, [-1]), sound_of(decoder, 0.5, 0.9)),
    lambda decoder: frames_of(decoder, range(0, decoder.num_frames, 3)),
    sound_of,
    lambda decoder: (decoder.info, decoder.losses()),
]


def answer(path, question, memory):
    with opened(path, memory, suppress_warnings=True) as decoder:
        try:
            return repr(question(decoder))
        except (avdec.AVDecError, IndexError) as error:
            return repr(error)


@pytest.mark.usefixtures("keeping_small_files")
@pytest.mark.parametrize(
    "path", [*media_files(), *sorted(DATA.glob("faults/*"))], ids=lambda p: p.name
)
def test_no_answer_depends_on_what_was_asked_before(path, tmp_path, memory):
    damaged = tmp_path / path.name
    damaged.write_bytes(corrupt(path.read_bytes(), random.Random(path.name)))
    for file in path, damaged:
        wanted = [answer(file, question, None) for question in QUESTIONS]
        assert [answer(file, question, memory) for question in QUESTIONS * 2] == wanted * 2


@pytest.mark.usefixtures("keeping_small_files")
@pytest.mark.parametrize(
    ("name", "seed"), [("faults/h264_plain_i_start.mkv", 1), ("h264_single_gop.mp4", 17)]
)
def test_a_dearer_index_serves_only_a_decoder_that_has_come_to_need_it(
    name, seed, tmp_path, memory
):
    (path := tmp_path / "file").write_bytes(
        corrupt((DATA / name).read_bytes(), random.Random(seed))
    )
    wanted = [answer(path, question, None) for question in QUESTIONS]
    assert [answer(path, question, memory) for question in QUESTIONS * 2] == wanted * 2
    assert any(step[0] == "video" and step[-1] > 0 for _, step in memory._entries)


def test_sound_whose_positions_have_moved_is_not_kept(video, memory):
    with opened(video, memory, video_stream=False) as decoder:
        decoder._media.run("as a read does", lambda session: session.audio.forget_positions())
        decoder.audio(1, 2)
    assert memory.held_bytes == 0


def test_an_empty_track_is_searched_once(content, video, memory):
    video.write_bytes(
        remux(content, "matroska", delay=lambda kind, _: None if kind == "video" else 0)
    )
    first, later = opened(video, memory), opened(video, memory)
    assert not first.has_video_stream() and not later.has_video_stream()
    assert later.stats.bytes_read < first.stats.bytes_read / 3


def test_the_least_recently_used_goes_first():
    memory = IndexMemory(most_bytes=30)
    for key in "aabc":
        memory.put(key, key, 10)
    memory.get("a")
    memory.put("d", "d", 10)
    memory.put("too large", "", 31)
    assert [memory.get(key) for key in "abcd"] == ["a", None, "c", "d"]
    assert memory.held_bytes == 30


def test_threads_share_one_that_is_too_small(content, tmp_path):
    paths = [tmp_path / f"{number}.mkv" for number in range(4)]
    for path in paths:
        path.write_bytes(content)
    wanted, _ = draw(paths[0], one := IndexMemory())
    memory = IndexMemory(most_bytes=2 * one.held_bytes)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda path: draw(path, memory)[0], paths * 6)) == {wanted}
    assert 0 < memory.held_bytes <= memory.most_bytes


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_can_use_one_that_was_locked_at_the_fork(memory):
    memory.put("a", "a", 10)
    with memory._lock:
        memory.held_bytes += 5  # as halfway through `put`
        if (pid := os.fork()) == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(10)
            os._exit((memory.get("a"), memory.held_bytes) != ("a", 10))
    assert os.waitpid(pid, 0)[1] == 0


def test_a_copy_is_empty(video):
    draw(video, memory := IndexMemory(most_bytes=10**7))
    assert memory.held_bytes
    for other in copy.deepcopy(memory), pickle.loads(pickle.dumps(memory)):
        assert (other.held_bytes, other.most_bytes) == (0, 10**7)
