"""AudioDataset. The examples read `videos/`, whose four files each have 4 s of audio."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from avdec._api.sound_span import nearest_sample
from avdec._base.arguments import (
    checked_channels,
    checked_choice,
    checked_integer,
    checked_positive,
    checked_sample_rate,
)
from avdec._catalog.catalog import Source
from avdec._catalog.choices import Choices
from avdec.data._audio_samples import AudioSamples
from avdec.data._row_dataset import (
    RowDataset,
    check_transform,
    checked_options,
    checked_rows,
    replaces_bad,
)
from avdec.data._samples import Transform
from avdec.data._stretch import Stretch

_TYPES = "float32", "float16", "bfloat16", "int16"


class AudioDataset(RowDataset):
    """A dataset of audio recordings, each read whole or as a random crop.

    A file is not opened until its row is read. Every read of a row chooses a new crop, and the
    whole run is repeatable from `seed`. `dataset[row]` is a dict with these keys:

    - `audio`: A tensor of shape `(channels, samples)`.
    - `audio_length`: The number of samples before the padding. The padding is zeros.
    - `start`: The time of the first sample in the file, in seconds, as `AVDecoder.audio` counts it.
    - `sample_rate`: The dataset's sample rate.
    - `valid`: False for a sample that an evaluation must not count, because it replaces a bad file
      or fills the last batch of a rank.
    - `path`, `index`: The file and the number of its row.
    - `label`: The row's label, as a number or a vector. Present only if the source has labels.
    - `columns`: A dict of the row's other columns, such as its transcript, as strings. Present only
      if the source has such columns.

    `catalog`, `classes`, `set_epoch`, `state_dict` and `load_state_dict` work as they do for
    `ClipDataset`.

    Args:
        source: A `Catalog`, or anything that a catalog can be made from: a folder, a manifest, tar
            shards, a list or a Hugging Face dataset. The files may be videos with an audio track.
        sample_rate: The sample rate of the result, in Hz. Files with another rate are resampled
            with `resampler="high"`.
        seconds: The length of a random crop from within each row. A shorter row is read whole and
            padded with zeros. By default every row is read whole.
        channels: The number of channels in the result. With 1, the file's channels are averaged.
        dtype: "float32", "float16", "bfloat16" or "int16", or the corresponding torch dtype.
        transform: A function `transform(sample, generator)` that returns the finished sample, in
            any form. `generator` is a `torch.Generator` that is seeded for this read of the row.
            `LogMel` is such a transform.
        on_error: What to do with a file that cannot be read. "replace" logs the file once and reads
            another row instead, and "raise" raises the error. Outside a `ClipLoader`, a bad file
            always raises if your own wrapper or sampler could give the replacement the wrong label
            or take it from another split.
        seed: The seed for every random choice, including the order in which a `ClipLoader` reads
            the rows.
        decoder_options: Keyword arguments for each `AVDecoder`, such as `timeout`, `on_damage` and
            `audio_stream`.

    Raises:
        TypeError, ValueError: An argument or the manifest is invalid, or the source has no files.
        OSError: The source cannot be read.
        InvalidMediaError: Most of the files are bad. This is raised when you read a sample.

    Example:
        >>> dataset = avdec.data.AudioDataset("videos", sample_rate=16000, seconds=1.5)
        >>> dataset[3]["audio"].shape, dataset[3]["label"]
        (torch.Size([1, 24000]), 1)
    """

    _samples: AudioSamples
    _doubt_remedy = (
        "Use ClipLoader, or subclass the dataset instead of wrapping it, or give your sampler a "
        "list of `indices`"
    )

    def __init__(
        self,
        source: Source,
        *,
        sample_rate: int,
        seconds: float | None = None,
        channels: int = 1,
        dtype: Any = "float32",
        transform: Transform | None = None,
        on_error: Literal["replace", "raise"] = "replace",
        seed: int = 0,
        decoder_options: Mapping[str, Any] | None = None,
    ) -> None:
        rate, channel_count = checked_sample_rate(sample_rate), checked_channels(channels)
        if rate is None or channel_count is None:
            raise TypeError(
                "sample_rate and channels must be integers, not None, so that files of different "
                "formats fit in one batch"
            )
        length = None
        if seconds is not None:
            length = nearest_sample(checked_positive("seconds", seconds), rate)
            if not length:
                raise ValueError(f"seconds={seconds} is less than one sample at {rate} Hz")
        type_name = checked_choice("dtype", str(dtype).removeprefix("torch."), _TYPES)
        check_transform(transform)
        replaces, seed = replaces_bad(on_error), checked_integer("seed", seed, 0)
        options = checked_options(decoder_options)

        rows = checked_rows(source, Choices(is_for_sound=True), options)
        stretch = Stretch(rate, length, channel_count, type_name)
        self._samples = AudioSamples(rows, stretch, transform, seed, replaces, options)

    def durations(self) -> NDArray[np.float64]:
        """Find the length of each row's audio, before any random crop.

        `ClipLoader` uses these lengths for `batch_seconds`. A row's length comes from the first of
        these that is available:

        1. The row's start and end.
        2. The columns `num_samples` and `sample_rate`, which `avdec pack` writes.
        3. The column `duration`, in seconds.
        4. The file itself. Files are opened in parallel, with a progress bar, and the dataset
           remembers their lengths.

        Returns:
            An array with each row's length in seconds. The length is NaN if the file had to be
            opened and could not be read.

        Example:
            >>> avdec.data.AudioDataset("videos", sample_rate=16000).durations().round(1).tolist()
            [4.0, 4.0, 4.0, 4.0]
        """
        return self._samples.durations(np.arange(len(self)), has_slack=False)
