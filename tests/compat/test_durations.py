"""The drop-ins give the duration that the file states, as their libraries do."""

import io

import pytest
from support.sound import encode_audio, open_decoder

from avdec.compat import decord
from avdec.compat.torchcodec.decoders import AudioDecoder, get_container_metadata


def test_the_padding_of_aac_does_not_count():
    data = encode_audio("aac", "mp4", seconds=1)
    assert open_decoder(data).info.audio.duration > 1.001
    assert AudioDecoder(data).metadata.duration_seconds == pytest.approx(1)
    assert get_container_metadata(data).duration_seconds_from_header == pytest.approx(1)
    assert decord.AudioReader(io.BytesIO(data)).duration() == pytest.approx(1)
