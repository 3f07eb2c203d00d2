"""No way of asking gets a huge request past the limits."""

import itertools

import numpy as np
import pytest
import torch
from support.exactness import open_decoder
from support.reference import DATA

import avdec

VIDEO = DATA / "samples" / "sync.mp4"
REQUESTS = {
    "list": lambda decoder, count: decoder.frames([0] * count, width=8),
    "array": lambda decoder, count: decoder.frames(np.zeros(count, int), width=8),
    "tensor": lambda decoder, count: decoder.frames(seconds=torch.zeros(count), width=8),
    "generator": lambda decoder, count: decoder.frames(itertools.repeat(0, count), width=8),
    "batches": lambda decoder, count: decoder.iter_frames(indices=[0] * count),
    "ranges": lambda decoder, count: decoder.get_audio_clips([(0, 0.01)] * count),
    "uniform": lambda decoder, count: avdec.get_single_frames_uniform(decoder, count),
    "random": lambda decoder, count: avdec.random_clips(decoder, 0.01, count, num=1, width=8),
}


@pytest.mark.parametrize("ask", REQUESTS.values(), ids=REQUESTS)
def test_the_limit_on_frames_in_a_request_is_exact(ask):
    decoder = open_decoder(VIDEO, limits=avdec.Limits(max_index_entries=200))
    assert ask(decoder, 200) is not None
    with pytest.raises(avdec.LimitError, match=r"sync\.mp4: \w+: 201 frames .*max_index_entries"):
        ask(decoder, 201)


@pytest.mark.parametrize(
    "ask",
    [
        lambda decoder: decoder.frames(range(10**30)),
        lambda decoder: decoder.frames(torch.zeros(1, dtype=int).expand(10**12)),
        lambda decoder: decoder.frames(seconds=np.broadcast_to(0.0, 10**12)),
        lambda decoder: decoder.frames(itertools.count()),
        lambda decoder: decoder.get_video_clips(itertools.repeat((0, 0))),
        lambda decoder: avdec.get_clips_uniform(decoder, 1, 10**12, request_audio=True),
        lambda decoder: avdec.random_clips(decoder, 1, 10**12, num=1),
    ],
)
def test_what_would_not_fit_in_memory_is_refused_before_anything_is_read(ask):
    decoder = open_decoder(VIDEO, limits=avdec.Limits(max_index_entries=1000))
    with pytest.raises(avdec.LimitError, match="max_index_entries"):
        ask(decoder)
    assert decoder.stats.bytes_read == 0


def test_random_clips_count_towards_one_output():
    clip_bytes = 320 * 180 * 3 + 48_000 * 4
    decoder = open_decoder(VIDEO, limits=avdec.Limits(max_output_bytes=3 * clip_bytes))
    assert len(avdec.random_clips(decoder, 1, 3, num=1)) == 3
    with pytest.raises(avdec.LimitError, match="max_output_bytes"):
        avdec.random_clips(decoder, 1, 4, num=1)
