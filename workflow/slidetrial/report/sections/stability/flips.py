"""The slides whose decisions change."""

import numpy as np
import pandas as pd

from slidetrial.report import wording
from slidetrial.report.blocks import Block, Figure, Table
from slidetrial.report.figures.stability import flip_map
from slidetrial.report.outputs import pick
from slidetrial.report.sections.stability.view import View

MOST_UNITS = 30
NO_RESULT = "no result"


def blocks(view: View) -> list[Block]:
    flips = pick(view.outputs.table(view.stage, "flips"), task=view.name, subject=view.model)
    if flips.empty:
        return []
    flips = flips.assign(
        code=view.outputs.shown(flips["id"], view.task.id_column), change=_change(view, flips)
    )
    counts = flips["code"].value_counts()
    shown = flips.set_index("code").loc[counts.index[:MOST_UNITS]].reset_index()
    which = f"The {wording.count(len(counts), view.task.unit)} whose result changed"
    if len(counts) > MOST_UNITS:
        which = f"The {MOST_UNITS} {view.task.unit}s that changed most often, of {len(counts):,}"
    found: list[Block] = []
    if view.stage == "robustness":
        drawing = flip_map(shown, list(view.conditions["condition"]))
        caption = f"{which}. A full row is a borderline case; a full column is a weakness of the model."
        found.append(Figure(f"flips_{view.name}_{view.model}", drawing, caption))
    return [*found, Table(_table(view, shown), f"{which} (all are in {view.stage}/flips.csv)", folded=True)]


def _change(view: View, flips: pd.DataFrame) -> np.ndarray:
    right = (
        flips[side].eq(flips["reference"]) & bool(view.task.classes) for side in ("call_before", "call_after")
    )
    return np.select(
        [flips["call_after"].isna(), *right], ["lost", "became wrong", "became right"], "changed"
    )


def _table(view: View, flips: pd.DataFrame) -> pd.DataFrame:
    def result(call: object, score: float) -> str:
        scored = not view.task.graded and not np.isnan(score)
        return NO_RESULT if pd.isna(call) else f"{call}{f' ({wording.number(score)})' * scored}"

    rows = []
    for code, own in flips.groupby("code", sort=False):
        first = own.iloc[0]
        changes = [f"{r.condition}: {result(r.call_after, r.score_after)}" for r in own.itertuples()]
        reference = "–" if pd.isna(first["reference"]) else first["reference"]
        rows.append(
            (
                code,
                reference,
                result(first["call_before"], first["score_before"]),
                wording.listing(changes, 3),
            )
        )
    return pd.DataFrame(rows, columns=[view.task.unit.capitalize(), "Reference", "At baseline", "Changed to"])
