"""Where another FFmpeg, run through AVDEC_TEST_AV, is known to disagree with the tests' 8.1.

docs/install.md tells users of each.
"""

import os
import re

import pytest

from avdec._base.core import AVCODEC_VERSION

IS_7, IS_BEFORE_8_1, IS_9 = (
    AVCODEC_VERSION < (62, 0),
    AVCODEC_VERSION < (62, 28),
    AVCODEC_VERSION >= (63, 0),
)

_TESTS = [
    (IS_7, r"test_pixel_format_and_odd_size\[\S+ yuv420p 95 61", "pixels are rounded otherwise"),
    (IS_7, r"test_odd_stream\[xvid_packed-raw", "its decoder gives one more frame"),
    (IS_7, r"keeps_its_colours\[mpeg2video-bt709\+422", "its decoder gives one more frame"),
    (IS_7, r"test_files_joined_end_to_end\[.*libopus-ogg", "the join reads as damage"),
    (IS_7, r"test_flv_with_a_new_sequence_header\[second2", "the change to 5.1 reads as damage"),
    (IS_7, r"not_taken_for_surround\[24000-6", "the end of SILK in 5.1 reads as damage"),
    (IS_9, r"test_edit_list\[.*pause_between", "9.1 shows no frames during the pause"),
    (IS_9, r"test_a_file_with_random_damage\[85", "the last frame lasts 1 ms longer"),
    (IS_9, r"test_walk_property\[68\]", "the walk gives way to a scan"),
    (IS_9, r"test_walk_property\[78\]", "the scan's stated duration is 1 ms longer"),
]
_SOUND_CODECS = [
    (IS_BEFORE_8_1, "adpcm_ima_wav", "samples are rounded otherwise"),
    (IS_9, "e?ac3", "samples are rounded otherwise"),
]


def _reason(differences, name):
    if os.environ.get("AVDEC_TEST_AV"):
        for applies, pattern, reason in differences:
            if applies and re.search(pattern, name):
                return reason
    return None


def mark_if_known_to_fail(test):
    if reason := _reason(_TESTS, test.name):
        test.add_marker(pytest.mark.xfail(reason=reason))


def skip_if_decoded_otherwise(codec):
    if reason := _reason(_SOUND_CODECS, codec):
        pytest.skip(f"{codec}: {reason}")
