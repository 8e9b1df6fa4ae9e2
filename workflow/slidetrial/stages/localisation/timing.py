"""The time that each network took on each test slide."""

from contextlib import suppress

import pandas as pd

from slidetrial.models.store import read_entry
from slidetrial.slides.defects import SlideDefect
from slidetrial.stages.imaging.scans import scans_in
from slidetrial.stages.imaging.stored import Scored, baseline_entry


def time_per_slide(model: str, scored: Scored, tested: pd.DataFrame) -> pd.DataFrame:
    """Wall-clock seconds to decode a slide's tiles and run the network on them, when they were scored."""
    rows = []
    for scan in scans_in(tested[tested["status"] == "ok"]):
        with suppress(SlideDefect):
            if tiles := read_entry(baseline_entry(scored.tiles, scan)):
                rows.append((model, scan.slide_id, len(tiles["xy"]), tiles["seconds"].sum()))
    return pd.DataFrame(rows, columns=["model", "slide_id", "tiles", "seconds"])
