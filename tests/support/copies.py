"""Helps the tests of `avdec pack` to make copies and to compare them."""

import csv
import math
import os
from pathlib import Path

import numpy as np

from avdec import AVDecoder
from avdec._catalog.packed import DIMENSION_COLUMNS
from avdec._jobs.layout import Task
from avdec.pack._copier import Copier
from avdec.pack._folder import Folder
from avdec.pack._settings import Settings


def copier_for(output_dir, skip_existing=False, **settings):
    return Copier(Folder(os.path.realpath(output_dir), False), Settings(**settings), skip_existing)


def copy_of(source, output_dir, cut=(None, None), **settings):
    """One copy, made in this process."""
    written = copier_for(output_dir, **settings).encode(Task(str(source), "copy", "", "", *cut))
    return Path(output_dir, "copy" + written.suffix)


def opened(path, **options):
    return AVDecoder(path, output="numpy", suppress_warnings=True, **options)


def psnr(one, other):
    error = np.mean((np.asarray(one, np.float32) - np.asarray(other, np.float32)) ** 2)
    return 10 * math.log10(255**2 / max(error, 1e-9))


def files_of(folder):
    """The bytes of everything but the journals, hidden files included."""
    paths = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {str(p.relative_to(folder)): p.read_bytes() for p in paths if "journal" not in p.name}


def without_dimensions(columns):
    return {name: cell for name, cell in columns.items() if name not in DIMENSION_COLUMNS}


def manifest_rows(folder):
    with open(Path(folder, "manifest.csv"), newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
