"""Reads a folder of `<split>@<generator>.txt` files, and finds their videos by name."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from avdec._base.url_secrets import without_secrets
from avdec._catalog.builder import Builder
from avdec._catalog.cells import Block
from avdec._catalog.files import VIDEO_SUFFIXES, find_files, has_suffix
from avdec._catalog.paths import as_file_name, as_text, composed, stem_of
from avdec._catalog.rows import Origin
from avdec._catalog.schema import OTHER
from avdec._catalog.text import ListError, TextFile, trim

_FILE_NAME = re.compile(r"([^.@][^@]*)@(.+)\.txt", re.IGNORECASE)
# The name may hold spaces. Its duration and its spans follow, and are not needed here.
_SUFFIX = "|".join(map(re.escape, sorted(VIDEO_SUFFIXES)))
_LINE = re.compile(rf"(.+(?:{_SUFFIX}))(?:\s.*)?|(\S+)(?:\s+\d.*)?", re.IGNORECASE)


class Unfound(NamedTuple):
    """A name that fits no file, or several."""

    name: str
    split: str
    generator: str
    path: str  # of its annotation file
    line: int
    candidates: list[str]


class Annotations:
    def __init__(self, annot_dir: str, video_root: str, splits: Collection[str]) -> None:
        matches = filter(None, map(_FILE_NAME.fullmatch, sorted(os.listdir(annot_dir))))
        files = [(os.path.join(annot_dir, match[0]), match[1], match[2]) for match in matches]
        self._generators = {_words(generator) for _, _, generator in files}
        self._files = [file for file in files if file[1] in splits]
        if not self._files:
            raise ValueError(
                f"{annot_dir} has no <split>@<generator>.txt file for {' or '.join(splits)}"
            )
        self._root = video_root
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for path in find_files(self._root, VIDEO_SUFFIXES):
            self._by_stem[_composed(stem_of(path))].append(path)

    def add_to(self, builder: Builder) -> list[Unfound]:
        unfound = []
        for path, split, generator in self._files:
            records = []
            for line, text in enumerate(map(trim, TextFile(path)), 1):
                if not text or text.startswith("# "):
                    continue
                try:
                    name = as_file_name(without_secrets(_listed_name(text)))
                except ValueError as error:
                    raise ListError(path, line, error) from None
                candidates = self._candidates(name, split, generator)
                if len(candidates) == 1:
                    columns = {OTHER + "split": split, OTHER + "generator": generator}
                    records.append((line, {"path": candidates[0]} | columns))
                else:
                    unfound.append(Unfound(name, split, generator, path, line, candidates))
            builder.add(Origin("table", path, self._root, is_verbatim=True), Block.of(records))
        return unfound

    def _candidates(self, name: str, split: str, generator: str) -> list[str]:
        name = _composed(name)
        if has_suffix(name, VIDEO_SUFFIXES):
            same_stem = self._by_stem.get(stem_of(name), [])
            paths = [path for path in same_stem if _composed(path).endswith(f"/{name}")]
        else:
            paths = self._by_stem.get(name, [])
        if len(paths) > 1:
            paths = self._under(self._under(paths, generator), split)
        if len(paths) > 1 and len(set(map(os.path.realpath, paths))) == 1:
            return paths[:1]
        return paths

    def _under(self, paths: Sequence[str], name: str) -> list[str]:
        """The paths with the folder that is most like `name`: all of them if none has one."""
        likeness = [
            max(self._likeness(folder, name) for folder in folders.split("/"))
            for folders in (os.path.dirname(path)[len(self._root) :] for path in paths)
        ]
        return [path for path, score in zip(paths, likeness, strict=True) if score == max(likeness)]

    def _likeness(self, folder: str, name: str) -> int:
        """For "vace-1.3B": 3 for itself, 2 for "VACE_1.3b", 1 for "04_vace_1.3B_fake", else 0."""
        have, want = _words(folder), _words(name)
        if have == want:
            return 2 + (folder == name)
        # The folder "wan-vace" belongs to the generator of that name, if there is one, not "wan".
        is_anothers = any(other in have and want in other for other in self._generators - {want})
        return int(want in have and not is_anothers)


def _listed_name(text: str) -> str:
    match = _LINE.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is not a video's name, its duration and start=end spans")
    return (match[1] or match[2]).replace("\\", "/").removeprefix("./")


def _words(name: str) -> str:
    """Runs of letters and of digits in lower case, with a space on both sides of each."""
    return " " + " ".join(re.findall(r"[^\W\d_]+|\d+", name.casefold())) + " "


def _composed(name: str) -> str:
    return composed(as_text(name))
