"""Gathers the frames and the waveform of a contact sheet, from a file or a cache entry."""

from __future__ import annotations

import dataclasses
import math
import os
from typing import Any

import numpy as np
from PIL import Image

from avdec import AVDecError, AVDecoder, DamagedMediaError
from avdec._base.text import readable_seconds
from avdec._inspection.files import cause_of, name_of
from avdec._inspection.sheet_drawing import Grid, Sheet, Tile
from avdec._inspection.waveform import Waveform
from avdec.preencode import load

_TILE_PIXELS = 256 * 144
_AUDIO_PIECE_SECONDS = 5
_LONGEST_PADDED_SECONDS = 60
_FINEST_DAMAGE_SECONDS = 0.05


@dataclasses.dataclass(frozen=True)
class SheetOptions:
    """The flags of `avdec sheet`."""

    num: int
    columns: int | None
    width: int | None
    start: float
    end: float
    tonemap: bool


def read_sheet(path: str, options: SheetOptions) -> Sheet:
    if os.path.isdir(path):
        return _of_entry(path, options)
    if path.endswith(".pt"):
        return _of_entry(os.path.dirname(path) or ".", options)
    try:
        with AVDecoder(path, output="numpy", threads=0) as decoder:
            return _of_file(decoder, name_of(path), options)
    except (AVDecError, OSError) as error:
        raise AVDecError(f"{name_of(path)}: {cause_of(error, name_of(path))}") from None


def _of_file(decoder: AVDecoder, name: str, options: SheetOptions) -> Sheet:
    video, audio = decoder.info.video, decoder.info.audio
    ends = video.duration if video else 0, audio.start + audio.duration if audio else 0
    start, end = _range(name, options, 0, max(ends))
    facts = [readable_seconds(max(ends))]
    grid, tiles, waveform = Grid.of(0, (0, 0), None), [], None
    if video:
        indices = _spread(decoder.frame_seconds, start, end, options.num)
        width = options.width or round(math.sqrt(_TILE_PIXELS * video.width / video.height))
        grid = Grid.of(len(indices), _scaled(video.width, video.height, width), options.columns)
        tiles = [_decode_tile(decoder, index, grid, options.tonemap) for index in indices]
        facts.append(f"{video.codec} {video.width}x{video.height} {video.fps:.4g} fps")
        facts.append(f"{len(tiles)} of {decoder.num_frames:,} frames")
    if audio:
        facts.append(f"{audio.codec} {audio.sample_rate / 1000:g} kHz {audio.channels} ch")
        waveform = _decode_waveform(decoder, start, end, grid.width)
    return Sheet(name, "  |  ".join(facts), grid, tiles, start, end, waveform)


def _decode_tile(decoder: AVDecoder, frame_index: int, grid: Grid, tonemap: bool) -> Tile:
    size: dict[str, Any] = {"width": grid.tile_width, "height": grid.tile_height}
    try:
        picture = decoder.frames([frame_index], layout="NHWC", tonemap=tonemap, **size).data[0]
    except DamagedMediaError:
        picture = None
    return Tile(picture, frame_index, float(decoder.frame_seconds[frame_index]))


def _decode_waveform(decoder: AVDecoder, start: float, end: float, columns: int) -> Waveform:
    waveform = Waveform(start, end, columns)
    # One wrong timestamp can make a file last for years, nearly all of them empty.
    step = max(_AUDIO_PIECE_SECONDS, (end - start) / 10_000)
    finest = max((end - start) / columns, _FINEST_DAMAGE_SECONDS)

    def add(begin: float, finish: float) -> None:
        try:
            waveform.add(decoder.audio(begin, finish, pad=step < _LONGEST_PADDED_SECONDS))
        except DamagedMediaError:
            if finish - begin <= finest:
                waveform.mark_damaged(begin, finish)
            else:
                add(begin, middle := (begin + finish) / 2)
                add(middle, finish)

    for begin in np.arange(start, end, step).tolist():
        add(begin, min(begin + step, end))
    return waveform


def _of_entry(folder: str, options: SheetOptions) -> Sheet:
    if options.tonemap:
        raise ValueError(
            f"{folder} is a cache entry, whose frames are drawn as stored; leave out --tonemap"
        )
    entry = load(folder, mmap=True, output="numpy")
    if getattr(entry.video, "ndim", 0) != 4 or entry.video.shape[1] != 3 or not entry.video.size:
        raise ValueError(f"{folder} holds no frames of the shape (N, 3, H, W)")
    count, _, height, width = entry.video.shape
    # An entry from Qwen2.5-VL's caching script records only its rate.
    seconds = np.array(entry.seconds or np.arange(count) / (entry.kwargs.get("fps") or [1])[0])
    numbers = entry.indices or range(count)
    audio = entry.audio
    sound_end = audio.start + audio.data.shape[1] / audio.sample_rate if audio else 0
    start, end = _range(folder, options, seconds[0], max(seconds[-1] + 1e-3, sound_end))

    places = _spread(seconds, start, end, options.num)
    grid = Grid.of(len(places), _scaled(width, height, options.width or width), options.columns)
    tiles = [Tile(_stored_picture(entry.video[i], grid), numbers[i], seconds[i]) for i in places]
    facts = [
        "cache entry",
        f"{width}x{height} {entry.video.dtype}",
        f"{len(tiles)} of {count:,} frames",
    ]
    waveform = None
    if audio:
        facts.append(f"{audio.sample_rate / 1000:g} kHz")
        waveform = Waveform(start, end, grid.width)
        waveform.add(audio)
    return Sheet(folder, "  |  ".join(facts), grid, tiles, start, end, waveform)


def _stored_picture(frame: Any, grid: Grid) -> Any:
    picture = Image.fromarray(frame.round().clip(0, 255).astype(np.uint8).transpose(1, 2, 0))
    return np.asarray(
        picture.resize((grid.tile_width, grid.tile_height), Image.Resampling.BILINEAR)
    )


def _range(name: str, options: SheetOptions, first: float, last: float) -> tuple[float, float]:
    start, end = max(options.start, first), min(options.end, last)
    if not start < end:
        raise ValueError(
            f"{name}: nothing to draw between --start and --end, because it runs from "
            f"{first:g} s to {last:g} s"
        )
    return start, end


def _spread(seconds: Any, start: float, end: float, num: int) -> list[int]:
    """Up to `num` different frames, from the one on screen at `start` to the last before `end`."""
    first = max(int(np.searchsorted(seconds, start, "right")) - 1, 0) if start else 0
    last = max(int(np.searchsorted(seconds, end)) - 1, first)
    return [round(place) for place in np.linspace(first, last, min(num, last - first + 1))]


def _scaled(width: int, height: int, new_width: int) -> tuple[int, int]:
    return max(new_width, 1), max(round(height * new_width / width), 1)
