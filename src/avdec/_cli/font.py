"""A small monospaced font for ASCII, drawn from strokes so that no font file is needed."""

from __future__ import annotations

import functools
import itertools
import unicodedata
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

GLYPH_WIDTH = 11
GLYPH_HEIGHT = 20

# A character, then its strokes. A stroke is a row of points, each two digits: x from 0 to 4, and y
# from 0 (the top of a capital) through 6 (the baseline) to 8.
_TABLE = r"""
0 103041453616050110 | 1 112026 1636 | 2 01103041420646 | 3 0110304142334445361605 2333
4 36300444 | 5 4000023243453606 | 6 30200205163645443303 | 7 004016
8 130201103041423313040516364544 3344 | 9 16264441301001021343
A 062046 1434 | B 06003041423303 3344453606 | C 4130100105163645 | D 00304145360600
E 40000646 0333 | F 400006 0333 | G 41301001051636454323 | H 0006 4046 0343 | I 1030 2026 1636
J 204045361605 | K 0006 401346 0313 | L 000646 | M 0600234046 | N 06004640 | O 103041453616050110
P 06003041423303 | Q 103041453616050110 2547 | R 06003041423303 2346
S 413010010213334445361605 | T 0040 2026 | U 000516364540 | V 002640 | W 0016233640
X 0046 4006 | Y 002340 2326 | Z 00400646
a 12324346 4414051646 | b 00063645433202 | c 421203051646 | d 40461605031242
e 044443321203051636 | f 40302126 0242 | g 4616050312424738 3818 | h 0006 02324346
i 20 122226 1636 | j 30 1232372818 | k 0006 3214 0414 1446 | l 1020253646 | m 0602324346 2226
n 0602324346 | o 123243453616050312 | p 08023243453606 | q 48421203051646 | r 1216 143242
s 4212031434453606 | t 11152646 0242 | u 0205164642 | v 022642 | w 0216243642 | x 0246 4206
y 0226 42261808 | z 02420646
! 2024 26 | " 1012 3032 | # 1016 3036 0242 0444 | $ 4111021333443505 2026 | % 0640 00 46
& 4612112031320405162644 | ' 2022 | ( 30222538 | ) 10222518 | * 2125 0244 4204 | + 2125 0343
, 2617 | - 1444 | . 26 | / 0740 | : 22 26 | ; 22 2617 | < 410345 | = 0242 0444 | > 014305
? 01103041422324 26 | @ 36160501103041442422 2242 | [ 30101838 | \ 0047 | ] 10303818 | ^ 122032
_ 0747 | ` 1021 | { 3020231424 242838 | } 1020233424 242818 | ~ 03123443
"""
_STROKES = {
    entry.split()[0]: entry.split()[1:]
    for line in _TABLE.strip().splitlines()
    for entry in line.split(" | ")
} | {" ": [], "|": ["2028"]}

_ORIGIN = np.array([1.5, 2.5])
_PIXELS_PER_STEP = np.array([1.75, 11 / 6])
_HALF_STROKE_PIXELS = 0.65
_DOT_RADIUS_PIXELS = 1.0


def as_drawable(text: str) -> str:
    """Letters lose their accents, and whatever else the font lacks becomes an escape."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(c if c in _STROKES else ascii(c)[1:-1] for c in letters)


def coverage(text: str) -> NDArray[np.float64]:
    """How much ink lies on each pixel of one line, from 0 to 1."""
    return np.hstack([_glyph(character) for character in as_drawable(text) or " "])


@functools.cache
def _glyph(character: str) -> NDArray[np.float64]:
    centres = np.dstack(np.meshgrid(np.arange(GLYPH_WIDTH), np.arange(GLYPH_HEIGHT))) + 0.5
    ink = np.zeros((GLYPH_HEIGHT, GLYPH_WIDTH))
    for stroke in _STROKES[character]:
        points = np.array(list(stroke), int).reshape(-1, 2) * _PIXELS_PER_STEP + _ORIGIN
        radius = _HALF_STROKE_PIXELS if len(points) > 1 else _DOT_RADIUS_PIXELS
        for start, end in itertools.pairwise([points[0], *points]):
            step = end - start
            along = ((centres - start) @ step / max(step @ step, 1e-9)).clip(0, 1)
            distance = np.linalg.norm(centres - start - along[..., None] * step, axis=-1)
            ink = np.maximum(ink, (radius + 0.5 - distance).clip(0, 1))
    return ink
