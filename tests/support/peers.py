"""What other decoders need in order to run beside avdec."""

import re
from pathlib import Path

import av


def link_ffmpeg(folder):
    """torchcodec wants FFmpeg's libraries under their plain names; av's carry a hash."""
    bundled = Path(av.__file__).parent.with_name("av.libs")
    for library in bundled.iterdir():
        if match := re.match(r"(lib(?:av|sw)\w+)-\w+(\.so\.\d+)", library.name):
            (folder / "".join(match.groups())).symlink_to(library)
    return f"{folder}:{bundled}"
