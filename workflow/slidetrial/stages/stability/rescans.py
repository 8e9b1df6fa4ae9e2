"""Second scans of the same glass, sorted by what is known to differ from the first."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from slidetrial.stages.cases import BASELINE
from slidetrial.stages.stability.scored import Pairs, Scored
from slidetrial.study.stability_settings import RESCAN, RESCAN_COLUMNS, Stage

MOST_PARTS = 20
UNRECORDED = "The slides table does not give the scanner of every scan; these count as the same scanner."


def scans(scored: Scored) -> pd.DataFrame:
    """Every scan of the test slides, by `slide_id`: its `glass`, and `RESCAN_COLUMNS`.

    A blank is not a known change, so it takes the first scan's value.
    """
    table = scored.slides.set_index("slide_id").reindex(columns=["rescan_of", *RESCAN_COLUMNS]).astype("str")
    glass = table.pop("rescan_of").fillna(table.index.to_series())
    first = table.reindex(glass).set_axis(table.index)
    known = table.fillna(first).mask(first.isna()).fillna("")
    known = known.assign(glass=glass, recorded=table["scanner"].notna() & first["scanner"].notna())
    return known[glass.isin(scored.unit.index)]


def comparisons(scored: Scored, stage: Stage) -> Iterator[Pairs]:
    """All rescans of one source, then each direction apart: A to B and B to A shift scores opposite ways."""
    if not scored.by_slide:
        return
    every = scans(scored)
    second = every[every.index != every["glass"]]
    first = every.reindex(second["glass"]).set_axis(second.index)
    differs = second[list(RESCAN_COLUMNS)] != first[list(RESCAN_COLUMNS)]
    sources = ["+".join(differs.columns[row]) or RESCAN for row in differs.to_numpy()]
    for source, own in second.groupby(np.array(sources, str)):
        # A model that was given none of these rescans is not assessed. One that skips some has lost them.
        if (source == RESCAN) != (stage == "repeatability") or not own.index.isin(
            scored.listed(BASELINE)
        ).any():
            continue
        caveat = UNRECORDED if source == RESCAN and not own["recorded"].all() else ""
        yield replace(_pairs(scored, source, own), caveat=caveat)
        if source != RESCAN:
            old, new = (t.loc[own.index, source.split("+")].agg(", ".join, axis=1) for t in (first, second))
            direction = (old + " to " + new).str.replace("; ", ", ")
            counts = direction.value_counts()
            for name in sorted(counts.index[:MOST_PARTS]) if len(counts) > 1 else ():
                yield replace(_pairs(scored, f"{source}:{name}", own[direction == name]), is_part=True)


def _pairs(scored: Scored, condition: str, rescans: pd.DataFrame) -> Pairs:
    """A slide's second, third and later scans each stand against its first."""
    rounds = [
        scored.pair(condition, BASELINE, pd.Series(own.index, pd.Index(own["glass"].to_numpy())))
        for _, own in rescans.groupby(rescans.groupby("glass").cumcount())
    ]
    before, after = pd.concat([r.before for r in rounds]), pd.concat([r.after for r in rounds])
    return Pairs(condition, before, after, np.concatenate([r.whole for r in rounds]))
