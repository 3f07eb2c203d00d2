"""Write the media under tests/data: python tests/data/make_media.py SET [SET ...]

Needs numpy, PyAV and the ffmpeg command line (written against 5.1, with libx264, libx265, libvpx,
libaom, librav1e, libtheora, libxvid and libmp3lame). The tests need only the files. Other encoder
versions write other bytes, so remake only the set that you change.
"""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from generator import awkward_audio, awkward_video, samples, variants
from generator.recipe import write_files, write_manifest

SETS = {
    "awkward": (".", awkward_video.RECIPES + awkward_audio.RECIPES),
    "variants": ("variants", variants.RECIPES),
    "samples": ("samples", samples.RECIPES),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--into", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    for name in arguments.sets:
        subfolder, recipes = SETS[name]
        folder = arguments.into.resolve() / subfolder
        write_files(recipes, folder)
        if name != "samples":
            write_manifest(recipes, folder)


if __name__ == "__main__":
    main()
