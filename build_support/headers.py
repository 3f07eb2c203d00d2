"""Fetches the headers that the extension (FFmpeg, Highway) and its tests (doctest) include."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

# Headers only, so the x86-64 packages serve every processor. A build runs on later releases of its
# major version, so each is the oldest that av has used.
FFMPEG = {
    7: (
        "linux-64/ffmpeg-7.1.1-lgpl_hf2ef56f_607.conda",
        "d43edcbe91bea5f96c3ac32981c0a58f06aa9120c3ac6ea3e68e5cfdaf4ec164",
    ),
    8: (
        "linux-64/ffmpeg-8.0.1-lgpl_h829103e_808.conda",
        "fca1d6cbaf21040690f656f3e50ed06649830f6bd0f1d4132cf62fa5f91e38a1",
    ),
    9: (
        "linux-64/ffmpeg-9.0.2-lgpl_hb9c85af_800.conda",
        "515ce3af9746638cb8ce71a6cac819e548641c1e8820872be3ff033d015f179d",
    ),
}
HIGHWAY = (
    "linux-64/libhwy-1.4.0-h10be129_0.conda",
    "8b70955d5e9a49d08945d4f8e2eab855b2efa5fce9cb9bc5e75d86764e6f2f38",
)
DOCTEST = (
    "linux-64/doctest-2.5.2-hb700be7_0.conda",
    "936184384266b0cfc4ddfc01672522ed25dca292154612c4a6b220799ab25203",
)
_AVCODEC_LEAD = 54  # FFmpeg 7 has libavcodec 61


def ffmpeg_majors() -> list[int]:
    """Those to build for: all that there are headers of, or the ones in AVDEC_FFMPEG_MAJORS."""
    known = sorted({*map(_major_in, _given_dirs())} & {*FFMPEG} if _given_dirs() else FFMPEG)
    if not known:
        raise SystemExit("avdec: no folder in AVDEC_INCLUDE_DIRS has FFmpeg 7.1, 8 or 9's headers")
    chosen = os.environ.get("AVDEC_FFMPEG_MAJORS", "").replace(",", " ").split()
    if unknown := set(chosen) - {*map(str, known)}:
        raise SystemExit(f"avdec: AVDEC_FFMPEG_MAJORS has {unknown.pop()}, which is not in {known}")
    return sorted({*map(int, chosen)}) or known


def installed_major() -> int:
    """Of the FFmpeg that this Python's av brings."""
    import av

    return av.library_versions["libavcodec"][0] - _AVCODEC_LEAD


def include_dirs(major: int | None, *, for_tests: bool = False) -> list[str]:
    """From AVDEC_INCLUDE_DIRS, or else of the pinned packages, which are downloaded once.

    With None for FFmpeg's major version, the folders for the code that does not need FFmpeg.
    """
    if given := _given_dirs():
        return sorted(given, key=lambda folder: _major_in(folder) != major)
    packages = [HIGHWAY, *[DOCTEST] * for_tests, *([FFMPEG[major]] if major else [])]
    return [str(_cached(*package)) for package in packages]


def _given_dirs() -> list[str]:
    return [*filter(None, os.environ.get("AVDEC_INCLUDE_DIRS", "").split(os.pathsep))]


def _major_in(folder: str) -> int | None:
    header = Path(folder, "libavcodec", "version_major.h")
    found = header.exists() and re.search(r"LIBAVCODEC_VERSION_MAJOR +(\d+)", header.read_text())
    return int(found[1]) - _AVCODEC_LEAD if found else None


def _cached(package: str, sha256: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "avdec" / "headers"
    try:
        cache.mkdir(parents=True, exist_ok=True)
    except OSError:
        cache = Path("build", "headers").resolve()
        cache.mkdir(parents=True, exist_ok=True)
    folder = cache / sha256[:16]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _download(package, sha256, Path(scratch, "package"))
            try:
                Path(scratch, "package", "include").rename(folder)
            except OSError:
                if not folder.exists():  # otherwise a concurrent build got there first
                    raise
    return folder


def _download(package: str, sha256: str, target: Path) -> None:
    from rattler import Channel, Client
    from rattler.package_streaming import download_and_extract

    url = Channel("conda-forge").base_url.rstrip("/") + "/" + package
    try:
        digest, _ = asyncio.run(download_and_extract(Client(), url, target))
    except Exception as error:
        raise SystemExit(
            f"avdec: could not download the headers in {url}: {error}\n"
            "To build offline, set AVDEC_INCLUDE_DIRS to the folders that hold the headers of "
            "Highway 1.4, of one or more of FFmpeg 7.1, 8 and 9 and, for the tests, of doctest 2, "
            f"separated by '{os.pathsep}'."
        ) from error
    # rattler accepts an expected hash but does not check it.
    if digest.hex() != sha256:
        shutil.rmtree(target)
        raise SystemExit(f"avdec: {url} has SHA-256 {digest.hex()}, not {sha256}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--installed-major"]:
        print(installed_major())
    else:
        folders = {folder for major in ffmpeg_majors() for folder in include_dirs(major)}
        print(os.pathsep.join(sorted(folders)))
