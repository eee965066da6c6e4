"""A 128 × 64 SSD1306 display at I2C address 0x3C.

A whole picture takes the bus for 0.1 s, as long as a frame. So it goes in slices, and only in the
time that a scan leaves over.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hal import Clock

ADDRESS, WIDTH, HEIGHT = 0x3C, 128, 64
_COMMANDS, _PIXELS = b"\x00", b"\x40"
# Off; page addressing; top left is the origin; 64 rows; charge pump on; on.
_SET_UP = bytes.fromhex("ae 2002 40 a1 c8 a83f d300 da12 d580 d9f1 db30 81ff a4 a6 8d14 af")
_SLICE, _SLICE_S = 32, 0.016  # a slice and the set-up, at the 40 kHz of an idle Pi 4
_RETRY_S = 10.0
_LETTERS, _LINE = 19, 16


class Ssd1306:
    def __init__(self, bus: Any, clock: Clock, font: str | None = None) -> None:
        self._bus, self._clock = bus, clock
        self._font = ImageFont.truetype(font, 12) if font else ImageFont.load_default(12)
        self._wanted = bytes(WIDTH * HEIGHT // 8)
        self._shown: dict[int, bytes] | None = None  # by offset; None until it is set up
        self._retry_at = 0.0
        self.answers = False

    def show(self, lines: Sequence[str]) -> None:
        image = Image.new("1", (WIDTH, HEIGHT))
        rows = [row for line in lines for row in textwrap.wrap(line, _LETTERS)]
        for n, row in enumerate(rows[: HEIGHT // _LINE]):
            ImageDraw.Draw(image).text((0, n * _LINE), row, fill=1, font=self._font)
        pages = np.asarray(image).reshape(HEIGHT // 8, 8, WIDTH)  # a byte is 8 pixels, downwards
        self._wanted = np.packbits(pages, axis=1, bitorder="little").tobytes()

    def flush(self, until: float) -> None:
        wanted = self._wanted
        try:
            for at in range(0, len(wanted), _SLICE):
                if not self._retry_at <= self._clock.now() < until - _SLICE_S:
                    return
                if self._shown is None:
                    self._bus.writeto(ADDRESS, _COMMANDS + _SET_UP)
                    self._shown, self.answers = {}, True
                if self._shown.get(at) != (pixels := wanted[at : at + _SLICE]):
                    page, column = divmod(at, WIDTH)
                    self._bus.writeto(
                        ADDRESS, _COMMANDS + bytes([0xB0 | page, column & 15, 0x10 | column >> 4])
                    )
                    self._bus.writeto(ADDRESS, _PIXELS + pixels)
                    self._shown[at] = pixels
        except OSError:
            self._shown, self.answers, self._retry_at = None, False, self._clock.now() + _RETRY_S
