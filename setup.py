"""Builds the C++ core. AVDEC_STRICT=1 makes warnings errors; AVDEC_SANITIZE names sanitizers."""

import os
import runpy
from glob import glob

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension, build_ext
from setuptools import setup


class BuildWithHeaders(build_ext):
    def build_extensions(self) -> None:
        # Fetched here so that metadata and sdist builds need no network.
        for folder in runpy.run_path("build_support/headers.py")["include_dirs"]():
            for extension in self.extensions:
                extension.extra_compile_args += ["-isystem", folder]
        super().build_extensions()


compile_args = ["-O3", "-Wall", "-Wextra", "-pthread"]
link_args = ["-pthread"]
if os.environ.get("AVDEC_STRICT"):
    compile_args += ["-Werror"]
if sanitizers := os.environ.get("AVDEC_SANITIZE"):
    compile_args += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-O1", "-g1"]
    compile_args += ["-DAVDEC_SANITIZED", "-D_GLIBCXX_ASSERTIONS"]
    link_args += [f"-fsanitize={sanitizers}"]

ParallelCompile("AVDEC_BUILD_JOBS").install()
setup(
    ext_modules=[
        Pybind11Extension(
            "avdec._native",
            sorted(glob("csrc/**/*.cpp", recursive=True)),
            depends=sorted(glob("csrc/**/*.h", recursive=True)),
            include_dirs=["csrc"],
            libraries=["dl"],
            cxx_std=20,
            extra_compile_args=compile_args,
            extra_link_args=link_args,
        )
    ],
    cmdclass={"build_ext": BuildWithHeaders},
)
