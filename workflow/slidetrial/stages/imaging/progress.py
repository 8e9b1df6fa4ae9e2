"""Progress on long work. Jobs run side by side, so each writes whole lines, and seldom."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
EVERY_S = 15
WITHIN_SLIDE_S = 120


def counted(items: Sequence[Item], doing: str) -> Iterator[Item]:
    started = told = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - told > EVERY_S and done < len(items):
            left = tqdm.format_interval((now - started) / done * (len(items) - done))
            print(f"  {doing}: {done:,} of {len(items):,} slides, about {left} left", file=sys.stderr)
            told = now


def within_slide(total: int) -> Callable[[int], None]:
    """A function to call with each lot of scored tiles. One slide under fifty conditions can take hours."""
    done, told = 0, time.monotonic()

    def tell(tiles: int) -> None:
        nonlocal done, told
        done += tiles
        if time.monotonic() - told > WITHIN_SLIDE_S:
            print(f"    One slide: {done:,} of {total:,} tile scores", file=sys.stderr)
            told = time.monotonic()

    return tell
