"""The clips that a draw of a row gives."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avdec import AVDecError, AVDecoder, LimitError, NoStreamError
from avdec._api.open_video import VideoFacts
from avdec._api.plain_reader import PlainReader
from avdec._base.core import native
from avdec._base.index_memory import IndexMemory
from avdec._catalog.location import Location
from avdec._catalog.rows import Row, Rows
from avdec._sources.read_ahead import ReadAhead
from avdec.data import _rows
from avdec.data._counts import DrawCounts
from avdec.data._draws import Bucket, Draw, Purpose
from avdec.data._fetch_ahead import Fetched
from avdec.data._known_files import KnownFiles
from avdec.data._recipe import Recipe
from avdec.data._samples import Preparer, Sample, Samples, Transform


class ClipSamples(Samples):
    noun = "video"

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
        super().__init__(rows, transform, seed, replaces_bad, decoder_options)
        self.buckets = list(recipes)
        self.bucket_numbers = bucket_numbers
        self._recipes = recipes
        self._known_files = KnownFiles()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "counts" in state:
            super().__setstate__(state)
            return
        # It was pickled before there were buckets, and perhaps before `Catalog`.
        rows = state["rows"].migrated() if isinstance(state["rows"], _rows.Rows) else state["rows"]
        old = state["_recipe"]
        recipe = Recipe(old.timing, old.framing, old.views, old.sample_rate, old.channels)
        options = state["_decoder_options"] | {"index_memory": IndexMemory()}
        settings = state["seed"], state["_replaces_bad"], options
        ClipSamples.__init__(self, rows, {None: recipe}, None, None, *settings)
        self.counts = DrawCounts(len(rows), state["_epoch"].item(), state["times_epoch_was_set"])

    def read(self, number: int, draw: Draw) -> Any:
        return self._transformed(self._read(number, draw)[0], number, draw)

    def _read(self, number: int, draw: Draw) -> tuple[Sample, VideoFacts]:
        row, bucket = self.rows[number], self._bucket_of(number, draw)
        recipe = self._recipes[bucket]
        try:
            with self._open(row.location, draw) as decoder:
                sample, video = recipe.decode(
                    decoder, row, lambda: draw.random(Purpose.SAMPLE, self.seed, number), draw.room
                )
        except (AVDecError, OSError) as error:
            if isinstance(error, NoStreamError):
                error.args = (f"{error}; to read only audio, use AudioDataset",)
            if not self._replaces_bad:
                raise
            # Views are for evaluation, in which a stand-in must not count.
            is_filler = draw.is_filler or bool(recipe.views)
            raise self._bad_file(
                number, error, draw._replace(bucket=bucket, is_filler=is_filler)
            ) from error
        self._describe(sample, row, number, draw)
        return sample, video

    def _announce(self, decoder: AVDecoder, number: int, draw: Draw) -> None:
        random = draw.random(Purpose.SAMPLE, self.seed, number)
        self._recipes[self._bucket_of(number, draw)].announce(decoder, self.rows[number], random)

    def _bucket_of(self, number: int, draw: Draw) -> Bucket | None:
        if draw.bucket in self._recipes:
            return draw.bucket
        return self.buckets[0 if self.bucket_numbers is None else self.bucket_numbers[number]]

    def preparer(self) -> Preparer | None:
        options = self._decoder_options
        can_prepare = all(recipe.can_prepare(options) for recipe in self._recipes.values())
        return functools.partial(self._prepare, PlainReader(options)) if can_prepare else None

    def _prepare(self, reader: PlainReader, number: int, draw: Draw) -> Callable[[], Any]:
        row = self.rows[number]
        if expected := self._known_files.expected(row):
            file, video = expected
            recipe = self._recipes[self._bucket_of(number, draw)]
            random = draw.random(Purpose.SAMPLE, self.seed, number)
            try:
                sample, read = recipe.prepare(reader, file, video, random, draw.room)
            except LimitError:
                pass  # which the ordinary way reports, if the expectation was right
            else:
                self._describe(sample, row, number, draw)
                prepared = row.location, sample, read, file.state, video
                return functools.partial(self._read_prepared, number, draw, *prepared)
        return functools.partial(self._read_and_learn, number, draw, None)

    def _read_prepared(
        self,
        number: int,
        draw: Draw,
        location: Location,
        sample: Sample,
        read: native.PlainRead,
        known_state: int,
        video: VideoFacts,
    ) -> Any:
        if not (draw.fetched and location.is_remote):
            state = read.run()
        elif (reader := _arrived(draw.fetched, location)) and reader.whole is not None:
            stamp = reader.version and hash((location, reader.version))
            state = read.run_on_fetched(reader.whole, stamp or None)
        else:
            return self._read_and_learn(number, draw, None)
        if not state:
            return self._read_and_learn(number, draw, video)
        if state != known_state:
            self._known_files.learn(location, video, state)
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
        if draw.is_filler:
            sample["valid"][:] = False
        super()._describe(sample, row, number, draw)

    def _is_usable(self, decoder: AVDecoder, number: int) -> bool:
        return decoder.num_frames > 0


def _arrived(fetched: Fetched, location: Location) -> ReadAhead | None:
    try:
        return fetched.take(location)
    except (AVDecError, OSError):
        return None  # the ordinary way meets it again, and knows what to do
