"""How many requests a decoder makes, for how much, and which of them wait side by side."""

import random

import numpy as np
import pytest
from support.http_server import recorded_waits, serving, together
from support.remote_folder import flac, noisy_video
from support.speech_folder import noise

from avdec import AVDecoder
from avdec._sources.opening import FIRST_REQUEST_BYTES, HEAD_BYTES, SMALL_FILE_BYTES, Opening
from avdec._sources.remote import locate

DATA = random.Random(0).randbytes(6_000_000)
MB = 1 << 20


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    recorded_waits(monkeypatch)


@pytest.fixture(scope="module")
def large():
    data = noisy_video(800)
    assert len(data) > 1.5 * SMALL_FILE_BYTES
    return data


def frames(source, indices, **options):
    return AVDecoder(source, output="numpy", **options).frames(indices).data


@pytest.mark.parametrize(("count", "requests"), [(16, 1), (200, 2)])
def test_a_small_file_is_fetched_whole(count, requests):
    with serving(data := noisy_video(count)) as server:
        assert np.array_equal(frames(server.url, [0, -1]), frames(data, [0, -1]))
    assert len(server.requests) == requests and server.bytes_sent == len(data)


def test_a_small_member_takes_one_request():
    data = noisy_video(200)
    with serving(DATA + data + DATA) as server:
        found = frames(server.url, [0, -1], offset=len(DATA), length=len(data))
    assert np.array_equal(found, frames(data, [0, -1])) and server.answers == [len(data)]


def test_a_description_fetches_little(large):
    for data in large, noisy_video(300):
        with serving(data) as server:
            assert AVDecoder(server.url, length=len(data)).info == AVDecoder(data).info
        assert server.bytes_sent < 300_000 and len(server.requests) <= 3


@pytest.mark.parametrize("threads", [1, 2])
def test_the_gops_of_a_large_file_are_asked_for_together(threads, large):
    indices = range(100, 700, 80)
    in_the_middle = together(len(indices), lambda r: HEAD_BYTES < r.start < len(large) - MB // 2)
    with serving(large, mishap_for=in_the_middle) as server:
        assert np.array_equal(frames(server.url, indices, threads=threads), frames(large, indices))
    assert len(server.requests) == 2 + len(indices)
    assert server.bytes_sent < len(large) / 5


def test_a_walk_through_a_large_file_fetches_each_byte_once(large):
    with serving(large) as server:
        decoder = AVDecoder(server.url, output="numpy")
        assert sum(len(batch.data) for batch in decoder.iter_frames(batch_size=4)) == 800
    assert server.bytes_sent == len(large) and len(server.requests) < 20


def test_a_long_stretch_of_sound_takes_few_requests():
    data = flac(noise(0, 400))
    with serving(data) as server:
        decoder = AVDecoder(server.url, output="numpy")
        decoder.audio(0, 0.1)
        server.requests.clear()
        assert np.array_equal(decoder.audio(130, 190).data, AVDecoder(data).audio(130, 190).data)
    assert len(server.requests) <= 6


def read_announced(reader, ranges):
    reader.announce(ranges)
    return [reader.read_at(start, end - start) for start, end in ranges]


SPREAD = [(start, start + 50_000) for start in range(MB, 5 * MB, MB // 2)]


def test_an_announced_range_of_another_version_is_an_error():
    with serving(DATA) as server:
        reader = locate(server.url).open()
        server.etag = '"2"'
        reader.announce(SPREAD)
        for start, _ in SPREAD:
            with pytest.raises(OSError, match="changed"):
                reader.read_at(start, 1)


def test_announced_ranges_are_tried_again():
    with serving(DATA, mishaps=[None, "cut", (503, {}), "hang up", "cut"]) as server:
        found = read_announced(locate(server.url).open(), SPREAD)
    assert found == [DATA[start:end] for start, end in SPREAD]


def test_what_is_kept_or_never_reached_is_not_fetched():
    with serving(DATA) as server:
        reader = locate(server.url).open()
        reader.announce(SPREAD)
        assert read_announced(reader, [(0, 100_000)]) == [DATA[:100_000]]
    assert server.answers == [FIRST_REQUEST_BYTES, 100_000 - FIRST_REQUEST_BYTES]


def test_only_so_much_is_on_its_way_at_once():
    with serving(bytes(60 * MB)) as server:
        reader = locate(server.url).open()
        reader.announce([(MB, 60 * MB)])
        reader.read_at(MB, 1)
        reader.read_at(17 * MB, 1)
        assert 9 <= len(server.requests) - 1 <= 10


@pytest.mark.parametrize(
    "habit",
    [
        {},
        {"honours_range": False},
        {"max_answer_bytes": 10_000},
        {"beyond_end": "refuse"},
        {"beyond_end": "repeat"},
        {"states_size": ()},
        {"range_status": 200, "describes_range": False},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("offset", "length"), [(0, None), (7, 50_000), (99_000, 5000), (99_000, None), (200_000, 9)]
)
def test_the_whole_media_is_held_however_a_server_answers(offset, length, habit):
    opening = Opening(None, offset, length, will_decode=True, expects_small=True)
    with serving(DATA[:100_000], **habit) as server:
        reader = locate(server.url).open_for(opening)
    assert reader.whole == DATA[:100_000][offset:][:length]


def test_a_file_that_was_expected_to_be_small_is_left_after_its_head():
    with serving(DATA) as server:
        reader = locate(server.url).open_for(Opening(will_decode=True, expects_small=True))
        assert (reader.whole, reader.held_bytes) == (None, HEAD_BYTES)
        assert reader.read_at(0, len(DATA)) == DATA
