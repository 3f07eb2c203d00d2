"""Builds manylinux_2_28 wheels from the sdist, with conda-forge's compiler and sysroot."""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from conda_env import environment
from units import OBJECTS

PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
THIS_PYTHON = sysconfig.get_python_version()
_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


def compiler(arch: str) -> Path:
    subdir = _SUBDIRS[arch]
    prefix = environment([f"gxx_impl_{subdir}=14", f"sysroot_{subdir}=2.28"])
    return prefix / "bin" / f"{arch}-conda-linux-gnu-g++"


def python_environment(version: str, arch: str) -> Path:
    return environment([f"python={version}", "pip"], _SUBDIRS[arch])


def build_wheels(versions: list[str], arch: str, output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source, plain = _unpacked_sdist(Path(scratch)), Path(scratch, "wheels")
        linking = _linking_variables(arch, Path(scratch))
        # Objects that do not depend on Python serve every version, and the next call too.
        OBJECTS.mkdir(parents=True, exist_ok=True)
        (source / OBJECTS.parent).mkdir()
        (source / OBJECTS).symlink_to(OBJECTS.resolve())
        for version in versions:
            print(f"== Compiling for Python {version} on {arch}", flush=True)
            pip = [_interpreter(version), "-m", "pip", "wheel", "--quiet", "--no-deps"]
            _run(
                [*pip, "--wheel-dir", plain, source], _compiling_variables(version, arch) | linking
            )
        _audit(plain, arch, output)


def _audit(plain: Path, arch: str, output: Path) -> None:
    """auditwheel takes no named policy for another processor, so it finds the oldest that fits."""
    audited = plain.with_name("audited")
    repair = [sys.executable, "-m", "auditwheel", "repair", "--only-plat", "--wheel-dir", audited]
    tools = {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    _run([*repair, "--plat", "auto", *plain.iterdir()], tools)
    for wheel in audited.iterdir():
        if int(wheel.name.partition("manylinux_2_")[2].partition("_")[0]) > 28:
            raise SystemExit(f"{wheel.name} needs a newer system than manylinux_2_28")
    retag = [sys.executable, "-m", "wheel", "tags", "--remove", "--platform-tag"]
    _run([*retag, f"manylinux_2_28_{arch}", *audited.iterdir()])
    shutil.copytree(audited, output, dirs_exist_ok=True)


def _unpacked_sdist(folder: Path) -> Path:
    """Made from a copy, because setuptools writes beside the sources, as another build may too."""
    products = shutil.ignore_patterns(".*", "build", "dist", "out", "*.egg-info", "*.so", "*.pyc")
    project = shutil.copytree(".", folder / "project", symlinks=True, ignore=products)
    _run([sys.executable, "-m", "build", "--quiet", "--sdist", "--outdir", folder, project])
    (archive,) = folder.glob("*.tar.gz")
    shutil.unpack_archive(archive, folder)
    return folder / archive.name.removesuffix(".tar.gz")


def _interpreter(version: str) -> Path:
    if version == THIS_PYTHON:
        return Path(sys.executable)
    return python_environment(version, platform.machine()) / "bin" / "python"


def _linking_variables(arch: str, folder: Path) -> dict[str, str]:
    # GCC's own rules, in place of conda-forge's, which write this machine's paths into the module.
    specs = folder / "specs"
    specs.write_bytes(subprocess.check_output([compiler(arch), "-dumpspecs"]))
    # The system's libstdc++ and libgcc may be older than the compiler's, so each module has its
    # own. Only the unwinder is the system's: it has to be the one that ends threads.
    settings = folder / "setup.cfg"
    settings.write_text("[build_ext]\nlibraries = gcc\n")
    return {
        "LDCXXSHARED": f"{compiler(arch)} -shared -specs={specs}",
        "LDFLAGS": "-static-libstdc++ -Wl,--exclude-libs,ALL -Wl,--strip-all",
        "DIST_EXTRA_CONFIG": str(settings),
    }


def _compiling_variables(version: str, arch: str) -> dict[str, str]:
    """They replace the compiler and the flags that Python itself was built with."""
    variables = {
        "CC": str(compiler(arch)),
        "CXX": str(compiler(arch)),
        # With a libstdc++ of its own, pybind11 must share no state with other packages' modules.
        "CXXFLAGS": """-DNDEBUG -fwrapv '-DPYBIND11_STDLIB="_avdec"'""",
    }
    # GCC 14 takes the value of an empty std::optional for one that is read.
    variables["CXXFLAGS"] += " -Wno-error=maybe-uninitialized"
    if arch != platform.machine():
        headers = python_environment(version, arch) / "include" / f"python{version}"
        variables["CXXFLAGS"] += f" -I{headers}"
        variables["_PYTHON_HOST_PLATFORM"] = f"linux-{arch}"
        variables["SETUPTOOLS_EXT_SUFFIX"] = (
            f".cpython-{version.replace('.', '')}-{arch}-linux-gnu.so"
        )
    return variables


def _run(command: list[str | Path], variables: dict[str, str] | None = None) -> None:
    if status := subprocess.run(command, env=os.environ | (variables or {})).returncode:
        raise SystemExit(status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", nargs="+", choices=PYTHONS, default=[THIS_PYTHON])
    parser.add_argument("--arch", choices=_SUBDIRS, default=platform.machine())
    parser.add_argument("--output", type=Path, default=Path("dist"))
    arguments = parser.parse_args()
    build_wheels(arguments.python, arguments.arch, arguments.output)
