"""Fetches the headers that the extension (FFmpeg, Highway) and its tests (doctest) include."""

from __future__ import annotations

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

# Headers only, so the x86-64 packages serve every processor.
PACKAGES = {
    "linux-64/ffmpeg-8.1.1-lgpl_hf48d43c_401.conda": (
        "fc499ed13566e824272b189f94904d5528ab8c19a258c60eb7ded51375ad35e2"
    ),
    "linux-64/libhwy-1.4.0-h10be129_0.conda": (
        "8b70955d5e9a49d08945d4f8e2eab855b2efa5fce9cb9bc5e75d86764e6f2f38"
    ),
}
TEST_PACKAGES = {
    "linux-64/doctest-2.5.2-hb700be7_0.conda": (
        "936184384266b0cfc4ddfc01672522ed25dca292154612c4a6b220799ab25203"
    ),
}


def include_dirs(*, for_tests: bool = False) -> list[str]:
    """The folders in AVDEC_INCLUDE_DIRS, or else the pinned packages', downloaded once."""
    if given := os.environ.get("AVDEC_INCLUDE_DIRS"):
        return given.split(os.pathsep)
    packages = PACKAGES | TEST_PACKAGES if for_tests else PACKAGES
    return [str(_cached(package, sha256)) for package, sha256 in packages.items()]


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
            f"FFmpeg 8, Highway 1.4 and, for the tests, doctest 2, separated by '{os.pathsep}'."
        ) from error
    # rattler accepts an expected hash but does not check it.
    if digest.hex() != sha256:
        shutil.rmtree(target)
        raise SystemExit(f"avdec: {url} has SHA-256 {digest.hex()}, not {sha256}")


if __name__ == "__main__":
    print(os.pathsep.join(include_dirs()))
