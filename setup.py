"""Builds the C++ core. build_support/flags.py has the options."""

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


flags = runpy.run_path("build_support/flags.py")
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
            extra_compile_args=flags["COMPILE"],
            extra_link_args=flags["LINK"],
        )
    ],
    cmdclass={"build_ext": BuildWithHeaders},
)
