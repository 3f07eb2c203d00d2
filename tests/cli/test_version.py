import av
import pytest

import avdec
from avdec._cli import main


def test_the_version_needs_no_command_and_names_av_and_ffmpeg(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    libraries = f"av {av.__version__}, FFmpeg {av.ffmpeg_version_info}"
    assert capsys.readouterr() == (f"avdec {avdec.__version__} ({libraries})\n", "")
