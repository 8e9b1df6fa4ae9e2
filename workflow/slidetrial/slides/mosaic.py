"""An image of any size that exists only as chunks, decoded when first needed and kept in a bounded cache."""

from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from slidetrial.slides.formats.source import Colour, CorruptChunk, Level, Pixels

CACHE_BYTES = 48 * 2**20
STRIP_ROWS_KEPT = 2048


class Mosaic:
    """`decode(column, row)` gives a chunk, None for an empty one, or raises `CorruptChunk`."""

    def __init__(self, level: Level, decode: Callable[[int, int], Pixels | None], background: Colour) -> None:
        self.level = level
        self.lost: set[tuple[int, int]] = set()
        self._decode = decode
        self._background = np.array(background, np.uint8)
        self._cache: OrderedDict[tuple[int, int], Pixels | None] = OrderedDict()
        # Strips span the whole width, so a row of tiles needs all of those that it crosses.
        cache_px = max(CACHE_BYTES // 3, level.chunk_width_px * STRIP_ROWS_KEPT)
        self._capacity = max(2, cache_px // (level.chunk_width_px * level.chunk_height_px)) + 2

    def band_width_px(self, height_px: int) -> int:
        """How wide a row of this height can be, for its chunks to be still cached at the next row."""
        rows = height_px // self.level.chunk_height_px + 2
        return max(1, self._capacity // rows - 2) * self.level.chunk_width_px

    def read_into(self, out: Pixels, x: int, y: int, margin_px: int = 0) -> bool:
        """Fill `out` with the region whose corner is (x, y); the background stands where there is nothing.

        False if a corrupt chunk lies in the region, leaving aside a rim of `margin_px`.
        """
        level, (height, width) = self.level, out.shape[:2]
        step_x, step_y = level.chunk_width_px, level.chunk_height_px
        left, right = max(x, 0), min(x + width, level.width_px)
        top, bottom = max(y, 0), min(y + height, level.height_px)
        if right - left < width or bottom - top < height:
            self._clear(out)
            if right <= left or bottom <= top:
                return True
        intact = True
        for row in range(top // step_y, (bottom - 1) // step_y + 1):
            chunk_y = row * step_y
            y0, y1 = max(top, chunk_y), min(bottom, chunk_y + step_y)
            for column in range(left // step_x, (right - 1) // step_x + 1):
                chunk_x = column * step_x
                x0, x1 = max(left, chunk_x), min(right, chunk_x + step_x)
                chunk = self._chunk((column, row))
                part = out[y0 - y : y1 - y, x0 - x : x1 - x]
                if chunk is not None:
                    part[:] = chunk[y0 - chunk_y : y1 - chunk_y, x0 - chunk_x : x1 - chunk_x]
                    continue
                self._clear(part)
                inside_x = x1 > x + margin_px and x0 < x + width - margin_px
                inside_y = y1 > y + margin_px and y0 < y + height - margin_px
                intact &= not (inside_x and inside_y and (column, row) in self.lost)
        return intact

    def _clear(self, out: Pixels) -> None:
        out[:] = np.tile(self._background, (out.shape[1], 1))  # Whole rows copy far faster than pixels.

    def _chunk(self, place: tuple[int, int]) -> Pixels | None:
        if place in self._cache:
            self._cache.move_to_end(place)
            return self._cache[place]
        if len(self._cache) >= self._capacity:
            self._cache.popitem(last=False)
        try:
            chunk = self._decode(*place)
        except CorruptChunk:
            self.lost.add(place)
            chunk = None
        self._cache[place] = chunk
        return chunk
