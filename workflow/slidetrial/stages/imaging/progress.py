"""Progress on long work. Jobs run side by side, so each writes whole lines, and seldom."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
EVERY_S = 15


def counted(items: Sequence[Item], doing: str) -> Iterator[Item]:
    started = told = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - told > EVERY_S and done < len(items):
            left = tqdm.format_interval((now - started) / done * (len(items) - done))
            print(f"  {doing}: {done:,} of {len(items):,} slides, about {left} left", file=sys.stderr)
            told = now
