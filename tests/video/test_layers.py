"""Dolby Vision and other layered streams give the frames of their base layer."""

import pytest
from support import layers
from support.exactness import DECODE, assert_exact, assert_reads, open_decoder
from support.mp4_boxes import TABLES, change_box
from support.reference import reference

LAYERS = [
    ("h264", layers.wrapped),
    ("hevc", layers.wrapped),
    ("hevc", layers.in_layer_1),
    ("hevc", layers.with_unreadable_headers),
]


@pytest.mark.parametrize("container", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize(("codec", "layer"), LAYERS)
def test_a_layer_in_the_same_packets(codec, layer, container):
    base = layers.base_layer(codec)
    file = layers.in_the_same_packets(base, layer).mux(container)
    assert_exact(file, reference(base.mux(container)))


@pytest.mark.parametrize("lowest_tier", [None, DECODE])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("container", ["mp4", "mkv"])
@pytest.mark.parametrize(("codec", "layer"), LAYERS)
def test_a_layer_in_packets_of_its_own(codec, layer, container, threads, lowest_tier):
    base = layers.base_layer(codec)
    file, truth = (
        layers.in_packets_of_its_own(base, layer).mux(container),
        reference(base.mux("mkv")),
    )
    decoder = open_decoder(file, lowest_tier, threads=threads)
    assert decoder.num_frames == len(truth)
    for wanted in [23], [7, 15], range(24):
        assert_reads(decoder, wanted, truth)


@pytest.mark.parametrize("layer", [layers.in_layer_1, layers.with_unreadable_headers])
def test_a_layer_with_its_headers_in_the_sample_description(layer):
    base = layers.base_layer("hevc")
    sets = layer("hevc", 0)[:2]
    arrays = b"".join(bytes([u[0] >> 1, 0, 1, 0, len(u)]) + u for u in sets)

    def extend_configuration(box):
        return box[:22] + bytes([box[22] + len(sets)]) + box[23:] + arrays

    def extend_entry(entry):
        return entry[:78] + change_box(entry[78:], "hvcC", extend_configuration)

    file = change_box(
        layers.in_the_same_packets(base, layer).mux("mp4"),
        f"{TABLES}/stsd",
        lambda box: box[:8] + change_box(box[8:], "hev1", extend_entry),
    )
    assert file.count(sets[0]) == len(base.key_indices()) + 1
    assert_exact(file, reference(base.mux("mp4")))
