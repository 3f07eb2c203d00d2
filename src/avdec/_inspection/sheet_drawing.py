"""Lays out a contact sheet: a heading, a grid of frames, and the waveform on a time axis."""

from __future__ import annotations

import dataclasses
import itertools
import math
import unicodedata

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from avdec._inspection.waveform import Waveform

# Pillow's own, so that a sheet is the same on every machine. It has only ASCII.
_FONT = ImageFont.load_default(size=17)

_Color = tuple[int, int, int]
_BACKGROUND, _PANEL, _RULE = (22, 24, 29), (35, 38, 46), (84, 90, 104)
_TEXT, _FAINT = (236, 238, 242), (150, 157, 172)
_SOUND, _MARK, _DAMAGE = (94, 177, 239), (245, 190, 80), (240, 100, 96)

_MARGIN, _GAP, _TICK = 20, 8, 6
_LINE = 24
_WAVE_HEIGHT = 121
_USUAL_WIDTH, _LEAST_WIDTH, _LEAST_CELL_WIDTH = 1600, 960, 110
_MOST_PIXELS = 2**28
_AXIS_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30)
_AXIS_STEPS_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 240)


@dataclasses.dataclass(frozen=True)
class Grid:
    count: int
    columns: int
    tile_width: int
    tile_height: int

    @classmethod
    def of(cls, count: int, size: tuple[int, int], columns: int | None) -> Grid:
        """By default with as many columns as fit a screen, or a few less if that fills the grid."""
        if columns is None:
            most = max((_USUAL_WIDTH + _GAP) // (max(size[0], _LEAST_CELL_WIDTH) + _GAP), 1)
            columns = math.ceil(count / math.ceil(count / most)) if count else 1
        grid = cls(count, max(min(columns, count), 1), *size)
        if grid.width * grid.height > _MOST_PIXELS:
            raise ValueError(
                f"a sheet of {grid.width}x{grid.height} pixels is too large; lower --num or --width"
            )
        return grid

    @property
    def cell_width(self) -> int:
        return max(self.tile_width, _LEAST_CELL_WIDTH)

    @property
    def width(self) -> int:
        return max(self.columns * (self.cell_width + _GAP) - _GAP, _LEAST_WIDTH)

    @property
    def height(self) -> int:
        return self.corner(self.count + self.columns - 1)[1]

    def corner(self, number: int) -> tuple[int, int]:
        row, column = divmod(number, self.columns)
        return column * (self.cell_width + _GAP), row * (self.tile_height + _LINE + _GAP)


@dataclasses.dataclass(frozen=True)
class Tile:
    picture: NDArray[np.uint8] | None  # (H, W, 3); None for a damaged frame
    frame_index: int
    seconds: float


@dataclasses.dataclass(frozen=True)
class Sheet:
    title: str
    facts: str
    grid: Grid
    tiles: list[Tile]
    start: float
    end: float
    waveform: Waveform | None  # with one column for each pixel of the grid's width


def draw(sheet: Sheet) -> Image.Image:
    grid, width = sheet.grid, sheet.grid.width
    grid_top = _MARGIN + 2 * _LINE + _GAP
    wave_top = grid_top + grid.height + (_LINE if sheet.waveform else _GAP) + _TICK
    axis_top = wave_top + (_WAVE_HEIGHT if sheet.waveform else _TICK)
    size = width + 2 * _MARGIN, axis_top + _TICK + _LINE + _MARGIN // 2
    image = Image.new("RGB", size, _BACKGROUND)
    _write(image, _MARGIN, _MARGIN - 4, _fitted(sheet.title, width), _TEXT)
    _write(image, _MARGIN, _MARGIN - 4 + _LINE, _fitted(sheet.facts, width), _FAINT)
    _fill(image, _MARGIN, wave_top, width, axis_top - wave_top, _PANEL)
    for number, tile in enumerate(sheet.tiles):
        x, y = grid.corner(number)
        _draw_tile(image, _MARGIN + x, grid_top + y, grid, tile)
        color = _DAMAGE if tile.picture is None else _MARK
        _fill(image, _place(sheet, tile.seconds), wave_top - _TICK, 2, 2 * _TICK, color)
    if sheet.waveform:
        _draw_waveform(image, wave_top, sheet.waveform)
    _draw_axis(image, axis_top, sheet)
    return image


def _draw_tile(image: Image.Image, x: int, y: int, grid: Grid, tile: Tile) -> None:
    if tile.picture is None:
        _fill(image, x, y, grid.cell_width, grid.tile_height, _PANEL)
        left, top = (grid.cell_width - _width("damaged")) // 2, (grid.tile_height - _LINE) // 2
        _write(image, x + left, y + top, "damaged", _DAMAGE)
    else:
        image.paste(Image.fromarray(tile.picture), (x, y))
    time, number = _clock(tile.seconds, 2), f"#{tile.frame_index}"
    y += grid.tile_height + 4
    _write(image, x, y, time, _TEXT)
    if _width(f"{time}  {number} ") <= grid.cell_width:
        _write(image, x + _width(f"{time}  "), y, number, _FAINT)


def _draw_waveform(image: Image.Image, top: int, waveform: Waveform) -> None:
    """Scaled to its peak, since real recordings often use a small part of the range."""
    peak, reach = waveform.peak(), _WAVE_HEIGHT // 2 - _TICK - 2
    level = f"peak {20 * math.log10(peak):.1f} dBFS" if peak else "silent"
    _write(image, _MARGIN, top - _TICK - _LINE, f"audio, {level}", _FAINT)
    for x in np.flatnonzero(waveform.is_damaged).tolist():
        _fill(image, _MARGIN + x, top + _WAVE_HEIGHT // 2 - reach, 1, 2 * reach + 1, _DAMAGE)
    for x in np.flatnonzero(~np.isnan(waveform.lowest)).tolist():
        low, high = (round(v[x] / (peak or 1) * reach) for v in (waveform.lowest, waveform.highest))
        _fill(image, _MARGIN + x, top + _WAVE_HEIGHT // 2 - high, 1, high - low + 1, _SOUND)


def _draw_axis(image: Image.Image, top: int, sheet: Sheet) -> None:
    width = sheet.grid.width
    least = (sheet.end - sheet.start) * (_width(_clock(sheet.end, 3)) + 3 * _GAP) / width
    steps = itertools.chain(_AXIS_STEPS, (60 * minutes for minutes in _AXIS_STEPS_MINUTES))
    step = next((step for step in steps if step >= least), math.ceil(least / 3600) * 3600)
    decimals = max(-math.floor(math.log10(step)), 0)
    _fill(image, _MARGIN, top, width, 1, _RULE)
    for number in range(math.ceil(sheet.start / step), math.floor(sheet.end / step) + 1):
        x, label = _place(sheet, number * step), _clock(number * step, decimals)
        _fill(image, x, top, 1, _TICK, _RULE)
        left = min(max(x - _width(label) // 2, _GAP), width + 2 * _MARGIN - _GAP - _width(label))
        _write(image, left, top + _TICK + 2, label, _FAINT)


def _place(sheet: Sheet, seconds: float) -> int:
    share = min(max((seconds - sheet.start) / (sheet.end - sheet.start), 0), 1)
    return _MARGIN + round(share * (sheet.grid.width - 1))


def _clock(seconds: float, decimals: int) -> str:
    """Such as "0:04.20" or "1:02:03"."""
    whole, fraction = divmod(round(seconds * 10**decimals), 10**decimals)
    hours, minutes = divmod(whole // 60, 60)
    text = f"{hours}:{minutes:02}:{whole % 60:02}" if hours else f"{minutes}:{whole % 60:02}"
    return f"{text}.{fraction:0{decimals}}" if decimals else text


def _fill(image: Image.Image, x: int, y: int, width: int, height: int, color: _Color) -> None:
    image.paste(color, (x, y, x + width, y + height))


def _write(image: Image.Image, x: int, y: int, text: str, color: _Color) -> None:
    ImageDraw.Draw(image).text((x, y), text, color, _FONT)


def _width(text: str) -> int:
    return math.ceil(_FONT.getlength(text))


def _fitted(text: str, width: int) -> str:
    """Letters lose their accents, the rest of Unicode becomes escapes, and the start gives way."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in letters)
    if _width(text) <= width:
        return text
    endings = (f"...{text[start:]}" for start in range(max(len(text) - width, 0), len(text) + 1))
    return next(ending for ending in endings if _width(ending) <= width)
