"""The sample that a draw of a row gives."""

from __future__ import annotations

import functools
import logging
import os
import zlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from avdec import AVDecError, LimitError
from avdec._api.open_video import VideoFacts
from avdec._api.plain_reader import PlainReader
from avdec._base.index_memory import IndexMemory
from avdec._base.text import printable
from avdec._base.url_secrets import without_secrets
from avdec._catalog.rows import Row, Rows
from avdec.data import _rows
from avdec.data._counts import DrawCounts
from avdec.data._draws import Bucket, Draw, Purpose
from avdec.data._known_files import KnownFiles
from avdec.data._recipe import Recipe, Sample

LOG = logging.getLogger("avdec.data")

Transform: TypeAlias = Callable[[Sample, torch.Generator], Any]


class BadFile(AVDecError):
    """Goes up through any wrapper, so that all of an item is replaced and not just its video."""

    draw: Draw
    seed: int


class Samples:
    """What a data set and its loaders share. Any number of threads may read at once."""

    def __init__(
        self,
        rows: Rows,
        recipes: dict[Bucket | None, Recipe],
        bucket_numbers: NDArray[np.intp] | None,
        transform: Transform | None,
        seed: int,
        replaces_bad: bool,
        decoder_options: dict[str, Any],
    ) -> None:
        """`bucket_numbers` has each row's place among the `recipes`, if they are of buckets."""
        self.rows = rows
        self.buckets = list(recipes)
        self.bucket_numbers = bucket_numbers
        self.seed = seed
        self.counts = DrawCounts(len(rows))
        self._recipes = recipes
        self._transform = transform
        self._replaces_bad = replaces_bad
        self._decoder_options = decoder_options
        self._known_files = KnownFiles()
        self._checksum: int | None = None
        self._is_logged = torch.zeros(len(rows), dtype=torch.bool, device="cpu")
        self._is_logged.share_memory_()  # type: ignore[no-untyped-call]
        self._logged_paths: dict[str, object] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "counts" in state:
            vars(self).update(state)
            self._is_logged.share_memory_()  # type: ignore[no-untyped-call]
            return
        # It was pickled before there were buckets, and perhaps before `Catalog`.
        rows = state["rows"].migrated() if isinstance(state["rows"], _rows.Rows) else state["rows"]
        old = state["_recipe"]
        recipe = Recipe(old.timing, old.framing, old.views, old.sample_rate, old.channels)
        options = state["_decoder_options"] | {"index_memory": IndexMemory()}
        settings = state["seed"], state["_replaces_bad"], options
        Samples.__init__(self, rows, {None: recipe}, None, None, *settings)
        self.counts = DrawCounts(len(rows), state["_epoch"].item(), state["times_epoch_was_set"])

    def read(self, number: int, draw: Draw) -> Any:
        return self._transformed(self._read(number, draw)[0], number, draw)

    def _read(self, number: int, draw: Draw) -> tuple[Sample, VideoFacts]:
        row, bucket = self.rows[number], self._bucket_of(number, draw)
        recipe = self._recipes[bucket]
        try:
            with row.location.open(**self._decoder_options) as decoder:
                sample, video = recipe.decode(
                    decoder, row, lambda: draw.random(Purpose.SAMPLE, self.seed, number), draw.room
                )
        except (AVDecError, OSError) as error:
            if not self._replaces_bad:
                raise
            self._log_once(number, str(error))
            failure = BadFile(str(error))
            # Views are for evaluation, in which a stand-in must not count.
            failure.draw = draw._replace(
                bucket=bucket, is_filler=draw.is_filler or bool(recipe.views)
            )
            failure.seed = self.seed
            raise failure from error
        self._describe(sample, row, number, draw)
        return sample, video

    def _bucket_of(self, number: int, draw: Draw) -> Bucket | None:
        if draw.bucket in self._recipes:
            return draw.bucket
        return self.buckets[0 if self.bucket_numbers is None else self.bucket_numbers[number]]

    @property
    def has_transform(self) -> bool:
        return self._transform is not None

    def plain_reader(self) -> PlainReader | None:
        """If the samples can be prepared."""
        options = self._decoder_options
        can_prepare = all(recipe.can_prepare(options) for recipe in self._recipes.values())
        return PlainReader(options) if can_prepare else None

    def prepare(self, reader: PlainReader, number: int, draw: Draw) -> Callable[[], Any]:
        """A function that gives what `read` would. Most of its Python has run by then.

        That takes several times as long between two decodes, with the processor's caches cold, as
        for a whole batch in a row. And a thread that needs the GIL only once waits only once.
        """
        row = self.rows[number]
        if expected := self._known_files.expected(row):
            file, video = expected
            recipe = self._recipes[self._bucket_of(number, draw)]
            random = draw.random(Purpose.SAMPLE, self.seed, number)
            try:
                sample, fill = recipe.prepare(reader, file, video, random, draw.room)
            except LimitError:
                pass  # which the ordinary way reports, if the expectation was right
            else:
                self._describe(sample, row, number, draw)
                prepared = sample, fill, file.state, video
                return functools.partial(self._read_prepared, number, draw, *prepared)
        return functools.partial(self._read_and_learn, number, draw, None)

    def _read_prepared(
        self,
        number: int,
        draw: Draw,
        sample: Sample,
        fill: Callable[[], int],
        known_state: int,
        video: VideoFacts,
    ) -> Any:
        if not (state := fill()):
            return self._read_and_learn(number, draw, video)
        if state != known_state:
            self._known_files.learn(self.rows.location(number), video, state)
        return self._transformed(sample, number, draw) if self._transform else sample

    def _read_and_learn(self, number: int, draw: Draw, expected: VideoFacts | None) -> Any:
        sample, video = self._read(number, draw)
        location = self.rows.location(number)
        if expected and vars(expected) == vars(video):
            self._known_files.give_up(location)  # it failed for another reason, and would again
        elif not self._known_files.is_given_up(location):
            self._known_files.learn(location, video)
        return self._transformed(sample, number, draw)

    def _describe(self, sample: Sample, row: Row, number: int, draw: Draw) -> None:
        sample["path"], sample["index"] = row.location.path, number
        if row.label is not None:
            sample["label"] = row.label
        if row.columns:
            sample["columns"] = row.columns
        if draw.is_filler:
            sample["valid"][:] = False
        if not draw.is_for_collate:
            for name, value in sample.items():
                if isinstance(value, np.ndarray):
                    sample[name] = torch.from_numpy(value)

    def _transformed(self, sample: Sample, number: int, draw: Draw) -> Any:
        if self._transform is None:
            return sample
        (seed,) = draw.seeds(Purpose.TRANSFORM, self.seed, number).generate_state(1).tolist()
        transformed = self._transform(sample, torch.Generator().manual_seed(seed))
        if transformed is None:
            raise TypeError("transform must return the sample, but it returned None")
        return transformed

    def can_open(self, number: int) -> bool:
        try:
            with self.rows.location(number).open(**self._decoder_options) as decoder:
                return decoder.num_frames > 0
        except (AVDecError, OSError):
            return False

    def checksum(self) -> int:
        """Of the rows and the buckets. Moving all videos to another folder does not change it."""
        if self._checksum is None:
            paths = [without_secrets(p) if "://" in p else p for p in self.rows.listed_paths()]
            common_length = os.path.commonprefix(paths).rfind("/") + 1  # noqa: RUF071
            text = "\n".join([str(self.buckets), *(path[common_length:] for path in paths)])
            times = np.nan_to_num(self.rows.times()).astype("<f8")
            self._checksum = zlib.crc32(text.encode(errors="surrogatepass") + times.tobytes())
        return self._checksum

    def _log_once(self, row: int, cause: str) -> None:
        path, claim = self.rows.location(row).path, object()
        if self._logged_paths.setdefault(path, claim) is claim and not self._is_logged[row]:
            self._is_logged[row] = True
            LOG.warning("another video takes the place of a bad one: %s", printable(cause))
