"""The benchmark's files of sound, and its checks of what readers give. No time is asserted."""

import dataclasses
import json

import av
import numpy as np
import pytest
from support.reference import ROOT

from benchmarks import manifest, sounds
from benchmarks.__main__ import main
from benchmarks.audio_ways import AUDIO_WAYS, FEATURE_WAYS
from benchmarks.audio_workloads import AUDIO_WORKLOADS, partial_reads, read_case, whole_reads
from benchmarks.cache import Cache
from benchmarks.check import Output, digest, fault
from benchmarks.reference import rate_and_length_of, samples_of
from benchmarks.request import Request

DATA = ROOT / "tests" / "data"
TONES = sounds.Sounds.among([])
pytest.importorskip("soundfile")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


def judge(request, outputs, cache):
    return fault(request, list(map(digest, outputs)), cache, has_size=True)


def test_speech_is_the_first_mono_sound_and_music_the_first_other(tmp_path, cache):
    (tmp_path / "a.wav").write_text("not sound")
    (tmp_path / "b.mp4").symlink_to(DATA / "h264_b_pyramid_aac.mp4")
    (tmp_path / "c.wav").symlink_to(TONES.music.file("wav", 8000, 1, cache))
    (tmp_path / "d.flac").symlink_to(TONES.utterance(cache))
    found = sounds.Sounds.among(manifest.list_media(tmp_path))
    assert (found.speech.source.name, found.music.source.name) == ("d.flac", "c.wav")
    assert found.utterance(cache) == tmp_path / "d.flac"
    assert rate_and_length_of(found.music.file("mp3", 44100, 3, cache), cache) == (44100, 132300)


@pytest.mark.parametrize("suffix", ["opus", "webm"])
def test_repeated_packets_make_a_file_of_that_length_without_gaps(suffix, cache):
    path = TONES.speech.repeated_opus(suffix, 20, cache)
    assert rate_and_length_of(path, cache)[1] == pytest.approx(20 * 48000, abs=960)
    with av.open(path) as container:
        times = [float(p.pts * p.time_base) for p in container.demux(audio=0) if p.size]
    assert np.diff(times) == pytest.approx(0.02, abs=0.0011)  # WebM has milliseconds


def test_one_late_read_among_many_is_wrong_unless_the_tolerance_covers_it(cache):
    path = TONES.utterance(cache)
    request = partial_reads(path, 0.1)

    def outputs(shift):
        ranges = [part.indices for part in request.parts]
        ranges[7] = range(ranges[7].start + shift, ranges[7].stop + shift)
        return map(Output, samples_of(path, ranges, cache))

    assert judge(request, outputs(0), cache) is None
    assert "off by" in judge(request, outputs(1), cache)
    lenient = partial_reads(path, 0.1, tolerance=0.001)
    assert judge(lenient, outputs(-16), cache) is None
    assert "off by" in judge(lenient, outputs(17), cache)


def test_a_duration_must_be_right_to_the_sample(cache):
    request = whole_reads(TONES.utterance(cache), cache, kind="duration")
    for library in "avdec", "soundfile":
        assert judge(request, [AUDIO_WAYS[library, "duration"](*request.parts)], cache) is None
    assert judge(request, [Output(12 + 1 / 16000)], cache) == "192001 samples, not 192000"


def test_resampled_sound_must_be_on_time_and_without_aliases(cache):
    request = whole_reads(TONES.speech.file("wav", 48000, 1, cache), cache, new_sample_rate=16000)
    right = AUDIO_WAYS["avdec", "resampler='high'"](*request.parts).data.numpy()
    assert judge(request, [Output(right)], cache) is None
    assert "off by" in judge(request, [Output(np.roll(right, 1))], cache)
    every_third = AUDIO_WAYS["soundfile", "read"](*request.parts).data[:, ::3]
    assert "off by" in judge(request, [Output(every_third)], cache)


@pytest.mark.parametrize("seconds", [None, 0.3])
@pytest.mark.parametrize("library", ["avdec", "pyav", "soundfile", "pedalboard", "sphn"])
def test_each_reader_is_asked_in_a_way_that_gives_the_right_samples(library, seconds, cache):
    pytest.importorskip("av" if library == "pyav" else library)
    for suffix in "flac", "wav":
        case = read_case(TONES.music.file(suffix, 44100, 1, cache), seconds, cache)
        ways = [AUDIO_WAYS[way] for way in (case.ours, *case.peers) if way[0] == library]
        assert {judge(case.request, map(way, case.request.parts), cache) for way in ways} == {None}


@pytest.mark.integration
@pytest.mark.parametrize("way", FEATURE_WAYS, ids=" ".join)
def test_features_are_checked_against_those_of_the_file(way, cache):
    path = TONES.speech.file("flac", 16000, 1, cache)
    folder = sounds.folder_of_copies(path, 8, cache)
    request = Request("features", folder, sample_rate=16000, base=path)
    with FEATURE_WAYS[way](request) as run:
        output = run()
    assert judge(request, [output], cache) is None
    other = dataclasses.replace(request, base=TONES.utterance(cache))
    assert "off by" in judge(other, [output], cache)


@pytest.mark.integration
def test_a_run_of_audio_rows_needs_no_video(tmp_path, cache):
    flags = ["--workloads", "flac", "--peers", "soundfile", "--rounds", "1"]
    assert (
        main([str(TONES.utterance(cache)), *flags, "--runs", "1", "--output", str(tmp_path)]) == 0
    )
    (row,) = json.loads((tmp_path / "results.json").read_text())["workloads"]
    assert row["title"] == AUDIO_WORKLOADS["flac"].title
    assert {result["status"] for case in row["cases"] for result in case["runs"][0]} == {"ok"}
