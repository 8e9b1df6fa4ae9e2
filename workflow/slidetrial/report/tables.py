"""Estimates laid out for reading."""

from collections.abc import Sequence

import pandas as pd

from slidetrial.report import wording


def shown(rows: pd.DataFrame) -> list[str]:
    return [wording.interval(row, row.metric) for row in rows.itertuples()]


def by_metric(rows: pd.DataFrame, column: str, metrics: Sequence[str] | None = None) -> pd.DataFrame:
    """A row per metric, in the order given, and a column per value of `column`."""
    order = [m for m in (metrics or rows["metric"].unique()) if m in set(rows["metric"])]
    cells = rows.assign(text=shown(rows)).pivot(index="metric", columns=column, values="text")
    cells = cells.reindex(index=order, columns=rows[column].unique()).fillna("")
    return cells.rename(index=wording.label).rename_axis("Metric").reset_index(allow_duplicates=True)


def by_row(rows: pd.DataFrame, names: dict[str, str], metrics: Sequence[str]) -> pd.DataFrame:
    """A row per combination of the columns in `names` (shown under their values), and a column per metric."""
    rows = rows[rows["metric"].isin(metrics)]
    keys = list(names)
    cells = rows.assign(text=shown(rows)).set_index([*keys, "metric"])["text"].unstack("metric").reset_index()
    cells = rows[keys].drop_duplicates().merge(cells, on=keys)
    patients = rows.groupby(keys, sort=False)["n_patients"].max().map("{:,}".format).to_numpy()
    present = [metric for metric in metrics if metric in cells]
    table = cells[keys].assign(Patients=patients).join(cells[present].fillna(""))
    return table.rename(columns=names | {metric: wording.label(metric) for metric in present})


def notes(rows: pd.DataFrame, most: int = 6) -> str:
    """The distinct notes on these estimates, each with the metrics that it is about."""
    notes = rows["note"] + (
        " (" + rows["column"] + ")" if "column" in rows and rows["column"].nunique() > 1 else ""
    )
    noted = (
        rows[rows["note"] != ""].groupby(notes[rows["note"] != ""].to_numpy(), sort=False)["metric"].unique()
    )
    lines = [
        f"{wording.listing([wording.label(m) for m in metrics], 3)}: {note.rstrip('.')}."
        for note, metrics in noted.head(most).items()
    ]
    return " ".join([*lines, *(["Further notes are in estimates.csv."] if len(noted) > most else [])])
