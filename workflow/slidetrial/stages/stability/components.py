"""How much of the scatter in one slide's score comes from each source."""

import numpy as np
import pandas as pd

from slidetrial.stages.cases import BASELINE
from slidetrial.stages.results import Results
from slidetrial.stages.stability.rescans import scans
from slidetrial.stages.stability.rule import score_of
from slidetrial.stages.stability.scored import Scored
from slidetrial.stats.precision import precision
from slidetrial.study.conditions import source_of
from slidetrial.study.stability_settings import RERUN, RESCAN, RESCAN_COLUMNS, Stage


def assess(scored: Scored, stage: Stage, results: Results) -> None:
    """Runs within scans within the known sources, pooled over slides. Repeatability has the first two."""
    rows = scored.scores[scored.scores["task"] == scored.name]
    conditions = [BASELINE, *(c for c in scored.conditions if source_of(c) == RERUN)]
    if scored.by_slide:
        every = scans(scored)
    else:
        every = pd.DataFrame({"glass": scored.unit} | dict.fromkeys(RESCAN_COLUMNS, ""))
    rows = rows[rows["condition"].isin(conditions) & rows["id"].isin(every.index)]
    design = every.reindex(rows["id"]).reset_index(names=RESCAN)
    first_call = rows[rows["condition"] == BASELINE].set_index("id")["call"].reindex(design["glass"])
    values = score_of(scored.task, rows, first_call.to_numpy(float))
    known = list(RESCAN_COLUMNS)
    fixed, varied = (known, []) if stage == "repeatability" else ([], known)
    design, values = design[~np.isnan(values)], values[~np.isnan(values)]
    items = design.groupby(["glass", *fixed]).ngroup()
    patients = scored.cases["patient_id"].reindex(scored.unit.reindex(design["glass"]))
    factors = {name: design[name] for name in (*varied, RESCAN)} | {RERUN: np.arange(len(design))}
    found = precision(values, factors, items, patients, scored.study.draws, scored.study.seed)
    if stage == "repeatability" or found.keys() & set(varied):
        for name, estimate in found.items():
            results.add(scored.about.within("component", name), {"replicate_sd": estimate})
