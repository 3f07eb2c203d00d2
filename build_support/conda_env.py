"""Installs packages from conda-forge into a folder of the cache, once, and prints its path."""

from __future__ import annotations

import argparse
import asyncio
import hashlib
import os
from pathlib import Path

import rattler


def environment(specs: list[str], platform: str | None = None) -> Path:
    """`platform` is conda's name for another machine's, such as linux-aarch64."""
    subdir = rattler.Subdir(platform) if platform else rattler.Subdir.current()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "avdec" / "envs"
    prefix = cache / hashlib.sha256(f"{subdir} {specs}".encode()).hexdigest()[:16]
    if not (prefix / "complete").exists():
        asyncio.run(_install(specs, subdir, prefix))
        (prefix / "complete").touch()
    return prefix


async def _install(specs: list[str], subdir: rattler.Subdir, prefix: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        platforms=[subdir, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, platform=subdir, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+", help="such as python=3.12")
    parser.add_argument("--platform")
    arguments = parser.parse_args()
    print(environment(arguments.specs, arguments.platform))
