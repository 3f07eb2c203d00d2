"""Text for the terminal."""

import sys

import pytest

from avdec._base.text import counted, printable, readable_seconds, readable_size


def test_nothing_that_a_terminal_acts_on_is_left():
    assert printable("a\x1b[2J\n\x9b\u202e\udce9é 猫") == r"a\x1b[2J\n\x9b\u202e\udce9é 猫"
    everything = printable("".join(map(chr, range(sys.maxunicode + 1))))
    assert everything.splitlines() == [everything]
    assert not any(byte < 0x20 or byte == 0x7F for byte in everything.encode())


@pytest.mark.parametrize(
    ("size_bytes", "text"),
    [(0, "0 B"), (999, "999 B"), (1000, "1.0 kB"), (999_999, "1.0 MB"), (3e18, "3000.0 PB")],
)
def test_sizes(size_bytes, text):
    assert readable_size(size_bytes) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(4.24, "4.2 s"), (59.99, "1 min 0 s"), (12_000, "3 h 20 min"), (90_000, "1 d 1 h")],
)
def test_times(seconds, text):
    assert readable_seconds(seconds) == text


def test_counts():
    assert [counted(1, "video"), counted(1200, "video")] == ["1 video", "1,200 videos"]
    assert counted(0, "entry", "entries") == "0 entries"
