"""Builds the core as one extension module for each major version of FFmpeg."""

from __future__ import annotations

import hashlib
import itertools
import os
import shutil
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

import flags
import headers
import pybind11
import units
from setuptools import Distribution, Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError
from setuptools.modified import newer_group


class Core(Extension):
    def __init__(self, major: int) -> None:
        super().__init__(
            f"avdec.{_module_name(major)}",
            sources=[],  # BuildCores compiles them, and passes the objects on
            depends=sorted(map(str, units.CORE.glob("*/*"))),
            language="c++",
            extra_link_args=flags.LINK,
        )
        self.major = major


class BuildCores(build_ext):
    def build_extensions(self) -> None:
        cores = [core for core in self.extensions if self._is_stale(core)]
        if cores:
            self._check_tools()
            self._prefer_own_headers()
            self._compile(cores)
            self.compiler.force = True  # after a revert, the kept objects are older than the module
            super().build_extensions()

    def _is_stale(self, core: Core) -> bool:
        return self.force or newer_group(core.depends, self.get_ext_fullpath(core.name))

    def _is_wanted(self, source: Path) -> bool:
        return True

    def _check_tools(self) -> None:
        compiler = self.compiler.compiler_so_cxx[0]
        if not shutil.which(compiler):
            _stop(f"a C++20 compiler, and {compiler} is not installed")
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            _stop("Python's headers, which are not installed")
        probe = Path(self.build_temp, "probe.cpp")
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.write_text("#include <bit>\nstatic_assert(std::bit_cast<int>(0.0f) == 0);\n")
        try:
            self.compiler.compile([str(probe)], self.build_temp, extra_postargs=flags.COMPILE)
        except CompileError:
            _stop(f"a C++20 compiler, and {compiler} cannot compile C++20")

    def _prefer_own_headers(self) -> None:
        """conda's Python names its environment's headers, among which may be another FFmpeg's."""
        command = self.compiler.compiler_so_cxx
        command[:] = [word.replace("-isystem", "-idirafter") for word in command]

    def _compile(self, cores: list[Core]) -> None:
        majors = [core.major for core in cores]
        # Fetched only now, so that metadata and sdist builds need no network.
        folders = {major: headers.include_dirs(major) for major in (*majors, None)}
        # The short steps last, so that no processor is left alone with a long one.
        steps = list(itertools.product(units.versioned_units(Path("build", "units")), majors))
        steps += [(source, None) for source in units.shared_sources()]
        steps = [step for step in steps if self._is_wanted(step[0])]

        with ThreadPoolExecutor(_job_count()) as pool:
            jobs = [pool.submit(self._object, *step, folders[step[1]]) for step in steps]
        for core in cores:
            core.extra_objects = [
                job.result()
                for job, (_, major) in zip(jobs, steps, strict=True)
                if major in (core.major, None)
            ]

    def _object(self, source: Path, major: int | None, folders: list[str]) -> str:
        """Kept under a hash of its inputs, so that the next build or Python can use it again."""
        text, command = units.text_of(source), self.compiler.compiler_so_cxx
        options = [*flags.COMPILE, f"-I{units.CORE}", *(f"-isystem{path}" for path in folders)]
        inputs = [text, *command, os.path.getmtime(shutil.which(command[0])), *options]
        if "#include <pybind11" in text:
            options += [f"-isystem{pybind11.get_include()}"]
            options += [f"-DAVDEC_MODULE_NAME={_module_name(major)}"]
            inputs += [major, pybind11.__version__, sys.version]
        path = units.OBJECTS / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()}.o"
        if not path.exists():
            scratch = os.path.join(self.build_temp, path.stem)
            (compiled,) = self.compiler.compile([str(source)], scratch, extra_postargs=options)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(compiled, path)
        return str(path)


class _CompileWithoutPython(BuildCores):
    def build_extensions(self) -> None:
        self._prefer_own_headers()
        self._compile(self.extensions)

    def _is_wanted(self, source: Path) -> bool:
        return "python" not in (source.stem, source.parent.name)


def objects_without_python(major: int) -> list[str]:
    """Those of the extension, less its bindings. They are compiled only if it has not been."""
    core = Core(major)
    command = _CompileWithoutPython(Distribution({"ext_modules": [core]}))
    command.ensure_finalized()
    command.run()
    return core.extra_objects


def _module_name(major: int) -> str:
    return f"_native_ffmpeg{major}"


def _stop(missing: str) -> NoReturn:
    raise SystemExit(
        f"avdec: building needs {missing}. On Debian or Ubuntu: apt install g++ python3-dev. Or "
        "install a wheel of avdec, which needs no compiler: see docs/install.md."
    )


def _job_count() -> int:
    return int(os.environ.get("AVDEC_BUILD_JOBS") or 0) or os.cpu_count() or 1
