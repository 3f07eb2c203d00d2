"""Builds the C++ core. docs/install.md has the options."""

import sys

from setuptools import setup

sys.path.insert(0, "build_support")

import extensions
import headers

setup(
    ext_modules=[extensions.Core(major) for major in headers.ffmpeg_majors()],
    cmdclass={"build_ext": extensions.BuildCores},
)
