"""Opus and Vorbis that are indexed by a walk over Ogg's pages or Matroska's blocks.

The walk's slow twin is the scan with FFmpeg's demuxer, which `verify=True` takes.
"""

import dataclasses
import functools
import pickle
import random

import numpy as np
import pytest
from support.cases import each_seed
from support.differences import IS_BEFORE_8_1
from support.encoding import encode_video
from support.http_server import serving
from support.reference import DATA
from support.sound import (
    assert_close,
    assert_exact,
    encode_audio,
    open_decoder,
    read_samples,
    reference_samples,
)
from support.sound_muxers import Coded, MatroskaLayout, interleaved, matroska, ogg_pages

import avdec
from avdec._base.core import AVCODEC_VERSION
from avdec._session.index_store import AVCODEC_OF_FORMAT_2, IndexStore

OPUS_SETTINGS = {
    "usual": {},
    "constant_rate": {"options": {"vbr": "off"}, "bit_rate": 102_000},
    "speech": {"options": {"application": "voip"}, "bit_rate": 12_000},
    "shortest": {"options": {"frame_duration": "2.5"}},
    "three_frames": {"options": {"frame_duration": "60"}, "bit_rate": 200_000},
    "longest": {"options": {"frame_duration": "120"}},
}
STREAMS = [*OPUS_SETTINGS, "mixed", "dtx", "surround", "vorbis", "vorbis_mka", "vorbis_long_blocks"]
CONTAINERS = ["ogg", "matroska"]


@functools.cache
def stream(name):
    if name in OPUS_SETTINGS:
        return Coded.of(encode_audio("libopus", "ogg", seconds=2.5, **OPUS_SETTINGS[name]))
    if name == "mixed":
        parts = [stream(other).packets[3:15] for other in OPUS_SETTINGS]
        return stream("usual").with_packets([packet for part in parts for packet in part])
    if name == "dtx":  # a pause is coded as frames without bytes
        packets = enumerate(stream("usual").packets)
        return stream("usual").with_packets([p[:1] if 30 < n < 70 else p for n, p in packets])
    if name == "surround":
        return Coded.of(encode_audio("libopus", "ogg", seconds=2, channels=6))
    if name == "vorbis_long_blocks":
        return Coded.of(encode_audio("vorbis", "ogg", seconds=2))
    return Coded.of(DATA / ("vorbis_overlap.ogg" if name == "vorbis" else "audio/vorbis_laced.mka"))


def mux(coded, container):
    return b"".join(ogg_pages(coded)) if container == "ogg" else matroska(coded, MatroskaLayout())


def is_walked(source, **options):
    """Only such an index is stored in version 4, which its first byte holds twice."""
    exported = open_decoder(source, **options).export_index()
    return IndexStore.from_bytes(exported, 2**24).audio.to_bytes()[0] == 2 * 4


def outcome(call, decoder):
    try:
        result = call(decoder)
    except avdec.AVDecError as error:
        return type(error), str(error)
    if isinstance(result, avdec.Audio):
        return (
            result.data.shape,
            result.data.tobytes(),
            result.start,
            result.num_valid,
        )
    return result


def assert_like_twin(data, rng):
    calls = [
        lambda decoder: decoder.info.audio,
        lambda decoder: decoder.get_metadata(get_audio_num_samples=True).audio_num_samples,
        # Before 8.1 the demuxer overrules a last block's duration. The walk keeps it, as 8.1 does.
        lambda decoder: IS_BEFORE_8_1 or decoder.get_audio_duration(),
        lambda decoder: decoder.audio(None, pad=True),
    ]
    for _ in range(3):
        start, first = rng.uniform(0, 2.5), rng.randrange(120_000)
        calls.append(lambda decoder, at=start: decoder.audio(at, at + 0.2, pad=True))
        calls.append(lambda decoder, at=first: decoder.audio(at, at + 3000, unit="samples"))
    calls.append(lambda decoder: decoder.audio(start, start + 0.2, precise=True))
    rng.shuffle(calls)
    decoder, twin = open_decoder(data), open_decoder(data, verify=True)
    for call in calls:
        assert outcome(call, decoder) == outcome(call, twin)
        if rng.random() < 0.2:
            decoder = pickle.loads(pickle.dumps(decoder))


def assert_like_ffmpeg(data, codec, rng):
    wanted, decoder = reference_samples(data), open_decoder(data, audio_stream=0)
    total = wanted.shape[1]
    for first in rng.randrange(total), max(0, total - 2000):
        got = read_samples(decoder, first, first + 3000)
        assert_close(got, wanted[:, first : first + 3000], codec)
    # Versions of FFmpeg differ in the denormals that they leave in a pause.
    np.testing.assert_allclose(decoder.audio(unit="samples").data, wanted, rtol=0, atol=1e-37)


def draw_stream(rng):
    coded = stream(rng.choice(STREAMS))
    if coded.codec == "opus":
        pre_skip = rng.choice([0, 312, 312, 3840]).to_bytes(2, "little")
        extradata = coded.extradata[:10] + pre_skip + coded.extradata[12:]
        coded = dataclasses.replace(coded, extradata=extradata)
    # FFmpeg drops a padding twice if it is shorter than what SILK's decoder holds back.
    padding = rng.choice([0, rng.randrange(100, coded.lengths[-1])])
    return dataclasses.replace(coded, padding=padding)


def draw_pages(rng, coded):
    pages = ogg_pages(
        coded,
        # On a page of its own, the first packet of Vorbis would state no time.
        segments=rng.choice([1, 2, 7, 15] if coded.codec == "opus" else [9, 15, 40]),
        start=rng.choice([0, 0, 100, 480_000]),
        ends=rng.random() < 0.8,
    )
    if rng.random() < 0.2:
        return interleaved(pages, ogg_pages(stream("shortest"), serial=2))
    return pages


def draw_matroska(rng, coded, laces):
    layout = MatroskaLayout(
        tick_nanoseconds=rng.choice([1_000_000, 1_000_000, 20_832]),
        start_seconds=rng.choice([0, 0, 7.3]),
        blocks_in_cluster=rng.choice([1, 10, 500]),
        lace=rng.choice(laces),
        track=rng.choice([1, 1, 200]),
        is_live=rng.random() < 0.4,
        size_width=rng.choice([1, 1, 2, 8]),
        states_durations=rng.random() < 0.5,
        grouped_share=rng.choice([0, 0, 0.3, 1]),
        other_share=rng.choice([0, 0, 0.3]),
        jitter_seconds=rng.choice([0, 0.4 * min(coded.lengths) / 48_000]),
    )
    print(layout)
    return matroska(coded, layout)


def draw_file(rng, coded, container, laces=(1, 1, 2, 8)):
    if container == "ogg":
        return b"".join(draw_pages(rng, coded))
    return draw_matroska(rng, coded, laces)


@each_seed
def test_walk_property(seed):
    rng = random.Random(seed)
    coded = draw_stream(rng)
    data = draw_file(rng, coded, rng.choice(CONTAINERS))
    assert is_walked(data)
    assert_like_twin(data, rng)
    assert_like_ffmpeg(data, coded.codec, rng)


def with_a_fault(rng, coded, container, fault):
    packets, at = list(coded.packets), rng.randrange(1, len(coded.packets))
    if fault == "jump":
        step = round(rng.choice([-1.5, -0.3, -0.05, 0.015, 0.095, 0.105, 2]) * coded.sample_rate)
        jumps = [(at, max(step, -coded.clock()[at])), (rng.randint(at, len(packets)), -step)]
        coded = dataclasses.replace(coded, jumps=jumps[: rng.choice([1, 1, 2]) if step > 0 else 1])
    elif fault == "packets":  # lost, as the clock shows
        end = min(at + rng.choice([1, 3, 20]), len(packets) - 1)
        jumps = [(at, sum(coded.lengths[at:end]))]
        coded = dataclasses.replace(coded.with_packets(packets[:at] + packets[end:]), jumps=jumps)
    elif fault == "payload":
        # Vorbis's decoder reads past a short packet, into bytes that FFmpeg 7.1 leaves unzeroed.
        sizes = [0, 1, 2, 50, 1400] if coded.codec == "opus" else [0, 1400]
        packets[rng.choice([at, -1])] = rng.randbytes(rng.choice(sizes))
        coded = dataclasses.replace(coded, packets=packets)
    elif fault == "clip":
        other = stream(rng.choice([name for name in STREAMS if stream(name).codec == coded.codec]))
        count = rng.choice([5, 13, 40])
        packets[at:at] = other.packets[5 : 5 + count]
        lengths = coded.lengths[:at] + other.lengths[5 : 5 + count] + coded.lengths[at:]
        coded = dataclasses.replace(coded, packets=packets, lengths=lengths)
    # FFmpeg's decoders may read past a corrupt packet, where its demuxer has the rest of a lace.
    laces = [1] if fault in ("payload", "clip", "bytes") else [1, 1, 2, 8]
    data = bytearray(draw_file(rng, coded, container, laces))
    at = rng.randrange(len(data) // 4, len(data))
    if fault == "bytes":
        count = rng.choice([1, 1, 30, 3000])
        data[at : at + count] = rng.choice([rng.randbytes(count), bytes(count), b""])
    elif fault == "cut":
        del data[at:]
    elif fault == "joined":
        data += draw_file(rng, rng.choice([coded, draw_stream(rng)]), container)
    return bytes(data)


@each_seed
def test_walk_property_with_a_fault(seed):
    rng = random.Random(seed)
    fault = rng.choice(["jump", "packets", "payload", "clip", "bytes", "bytes", "cut", "joined"])
    container = rng.choice(CONTAINERS)
    print(fault, container)
    assert_like_twin(with_a_fault(rng, draw_stream(rng), container, fault), rng)


@pytest.mark.parametrize(
    "name",
    ["opus_pre_skip.opus", "vorbis_overlap.ogg", "vp8_opus_browser.webm", "audio/vorbis_laced.mka"],
)
def test_files_of_real_muxers_are_walked(name):
    assert is_walked(DATA / name)
    assert not is_walked(DATA / name, verify=True)
    assert_like_twin(DATA / name, random.Random(0))


@pytest.mark.parametrize("fault", ["lost", "flipped_bit", "repeated"])
@pytest.mark.parametrize("name", ["usual", "vorbis"])
def test_a_bad_page_renumbers_the_samples_far_behind_it(name, fault):
    """Nothing near the range shows the fault."""
    pages = ogg_pages(stream(name), segments=10)
    flipped = pages[3][:-1] + bytes([pages[3][-1] ^ 1])
    pages[3] = {"lost": b"", "flipped_bit": flipped, "repeated": pages[3] * 2}[fault]
    data = b"".join(pages)
    wanted = reference_samples(data)
    assert wanted.shape != reference_samples(mux(stream(name), "ogg")).shape
    first = wanted.shape[1] - 9000
    got = read_samples(open_decoder(data), first, first + 3000)
    assert_close(got, wanted[:, first : first + 3000], stream(name).codec)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("at", range(40, 52))
def test_the_shortest_foreign_clip_is_found_wherever_it_lies(container, at):
    own, foreign = stream("usual").packets, stream("surround").packets[20:32]
    data = mux(stream("usual").with_packets(own[:at] + foreign + own[at:]), container)
    with pytest.raises(avdec.DamagedMediaError, match="joined clip"):
        open_decoder(data).audio()


def test_a_packet_that_ffmpegs_parser_drops_is_not_counted():
    packets = list(stream("shortest").packets)
    packets[100] = bytes([packets[100][0] | 1]) + bytes(3)  # two equal frames cannot have 3 bytes
    data = mux(stream("shortest").with_packets(packets), "matroska")
    assert_like_twin(data, random.Random(0))
    assert not is_walked(data)


@pytest.mark.parametrize("container", CONTAINERS)
def test_an_index_of_a_walk_is_small_and_spares_it(container):
    data = mux(stream("usual").with_packets(stream("usual").packets * 40), container)
    index = open_decoder(data).export_index()
    assert len(index) < 1000
    pytest.importorskip("urllib3")  # a light install lacks it
    with serving(data) as server:
        for source in data, server.url:
            plain, indexed = open_decoder(source), open_decoder(source, index=index)
            np.testing.assert_array_equal(indexed.audio(90, 91).data, plain.audio(90, 91).data)
            assert indexed.stats.bytes_read < len(data) / 3
            assert len(data) < plain.stats.bytes_read < 1.4 * len(data)
    assert is_walked(data, index=index)
    assert not is_walked(data, index=index, verify=True)


def test_the_pictures_of_a_webm_are_left_unread():
    noise = np.random.default_rng(0).integers(0, 256, (40, 240, 320, 3), np.uint8)
    arguments = {"codec": "mjpeg", "pixel_format": "yuvj420p", "options": {"b": "40M"}}
    data = encode_video("matroska", frames=noise, size=(320, 240), audio="libopus", **arguments)
    decoder = open_decoder(data)
    assert decoder.num_frames == 40
    before = decoder.stats.bytes_read
    assert decoder.get_metadata(get_audio_num_samples=True).audio_num_samples == 76_800
    assert decoder.stats.bytes_read - before < len(data) / 3
    assert_exact(data, "opus")
    pytest.importorskip("urllib3")  # a light install lacks it
    with serving(data) as server:
        assert not is_walked(server.url)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_file_that_differs_from_its_index_is_refused(container):
    packets = list(stream("constant_rate").packets * 4)
    index = open_decoder(mux(stream("usual").with_packets(packets), container)).export_index()
    packets[250:260] = packets[260:250:-1]
    decoder = open_decoder(mux(stream("usual").with_packets(packets), container), index=index)
    assert decoder.audio(1, 2).num_valid == 48_000
    with pytest.raises(avdec.DamagedMediaError, match="the file has changed"):
        decoder.audio(5, 6)


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_walk_keeps_to_the_limit_on_packets(container):
    decoder = open_decoder(
        mux(stream("usual"), container), limits=avdec.Limits(max_index_entries=99)
    )
    with pytest.raises(avdec.LimitError, match="max_index_entries"):
        decoder.audio(0, 0.1)


@pytest.mark.parametrize(
    ("application", "rate", "period", "bit_rate", "packets_of_pre_roll"),
    [("lowdelay", 48_000, 1020, 96_000, 30), ("voip", 16_000, 40, 8000, 50)],
    ids=["celt", "silk"],
)
def test_the_pre_roll_suffices_for_the_tones_that_settle_slowest(
    application, rate, period, bit_rate, packets_of_pre_roll
):
    sound = np.sin(2 * np.pi * np.arange(3 * rate) / period, dtype=np.float32)[None] * 0.9
    options = {"application": application, "compression_level": "10"}
    data = encode_audio(
        "libopus", "ogg", sound=sound, sample_rate=rate, bit_rate=bit_rate, options=options
    )
    wanted, decoder = reference_samples(data), open_decoder(data)
    decoder.export_index()
    for packet in range(55, 140, 5):
        first, before = packet * 960 - Coded.of(data).pre_skip, decoder.stats.packets_decoded
        got = read_samples(decoder, first, first + 900)
        np.testing.assert_allclose(got, wanted[:, first : first + 900], rtol=0, atol=0.001)
        assert decoder.stats.packets_decoded - before == packets_of_pre_roll + 1


@pytest.mark.parametrize("name", ["opus_pre_skip.opus", "vp8_opus_browser.webm"])
def test_a_stored_index_of_a_walk_still_serves(name):
    index = (DATA / "audio" / f"{name}.walked.index-4").read_bytes()
    decoder, fresh = open_decoder(DATA / name, index=index), open_decoder(DATA / name)
    np.testing.assert_array_equal(decoder.audio(2, 3).data, fresh.audio(2, 3).data)
    is_spared = decoder.stats.packets_decoded < fresh.stats.packets_decoded
    assert is_spared == (AVCODEC_VERSION == AVCODEC_OF_FORMAT_2)
