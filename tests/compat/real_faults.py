"""Where the real libraries are wrong, or the drop-ins knowingly differ, as docs/migration.md says.

test_drop_ins.py compares the drop-ins with a start-to-end decode on these files.
"""

import re

_FRAMES = r"\br\[|get_batch|next|get_frames?_(?!timestamp)|get_all_frames|\)\[1"
_SEEKS = r"r\[-1\]|n // 2|linspace"
_LATE_FRAMES = r"r\[-1\]|-2|n \+ 9|linspace|get_all_frames"
_RANGES = r"first\("

# The kind of call, patterns for the file's name and for the call, and why.
_FAULTS = {
    "decord": [
        ("video", "raw_stream|vp8|av1|gif", "", "it cannot open them"),
        ("video", "vp9", _SEEKS, "it fails near the end"),
        ("video", r"\.ts", _FRAMES, "wrong frames"),
        ("video", r"h264_open_gop|refresh|b_frames|\.mpg|repeated", _SEEKS, "wrong frames"),
        ("video", "edit_list", r"len\(r\)|\bn\b|key|timestamp", "it counts hidden frames"),
        ("video", r"open_gop|hdr|refresh|mpeg4|xvid|\.mpg", "key", "it numbers packets"),
        ("video", r"b_frames|\.mpg", "timestamp", "frames without a pts are at -1e17 s"),
        ("video", "10bit|variable|repeated|fragmented|live", "timestamp", "packets' durations"),
        ("audio", "opus|vorbis", "", "it keeps the priming"),
        ("audio", "gapless|priming|24bit", r"\[5, |a\[7\]", "it scrambles stereo"),
        ("audio", "edit_list|fragmented", "duration", "it is cut to whole seconds"),
    ],
    "torchcodec": [
        ("video", "raw_stream", "", "it cannot open it"),
        ("video", r"\.ts|b_frames|\.mpg|repeated", _FRAMES, "wrong frames"),
        ("video", r"\.mpg", r"\[m\.duration", "it leaves out a last frame that has no pts"),
        ("video", "refresh", _LATE_FRAMES, "wrong frames, or an error"),
        ("video", "variable|gif|vp8|repeated|xvid", "approximate", "the frames are uneven"),
        ("video", "vp8", "color_space", "it reads the header alone"),
        ("audio", r"\.ts|live|vp8|\.mpg|no_header|adts|unknown", "duration", "it guesses"),
        ("audio", "edit_list", "16000", "the length is rounded otherwise"),
        ("audio", "fragmented|live|vp8", _RANGES, "it follows timestamps, and avdec counts"),
        ("audio", "noise", _RANGES, "the decoder's noise is random"),
    ],
}
# Their chroma is upsampled otherwise, so pixels are only near.
DEEP_FILES = ("h264_10bit.mkv", "hevc_hdr_pq.mkv")
# torchcodec gives the packets' durations, and not the time until the next frame.
UNEVEN_FILES = ("h264_10bit.mkv", "h264_variable_rate.mp4", "vp8_opus_browser.webm")


def is_fault_of_real(library, kind, name, call):
    return any(
        kind == of_kind and re.search(files, name) and re.search(calls, call)
        for of_kind, files, calls, _ in _FAULTS[library]
    )
