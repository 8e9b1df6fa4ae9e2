"""Whether the model finds the lesions."""

import pandas as pd

from slidetrial.report import tables, wording
from slidetrial.report.blocks import Block, Figure, Heading, Section, Table
from slidetrial.report.figures.froc import froc_curves
from slidetrial.report.outputs import Outputs, pick

STAGE = "localisation"
HOW_TO_READ = (
    "Each connected region of a heat map gives one mark. A lesion is found if a mark lies in its grown "
    "outline, and a mark in no lesion is false. Dice is twice the shared area over the sum of both areas: "
    "pooled, large lesions weigh most; by slide, each slide with a lesion weighs the same. A model that "
    "calls slides rightly and misses their lesions is looking at something else."
)


def section(outputs: Outputs) -> Section:
    blocks, told = list[Block](), []
    for name in outputs.study.tasks:
        rows = outputs.select(stage=STAGE, task=name)
        if len(scores := pick(rows, metric="froc", group="")):
            blocks += _finding(outputs, name, rows, list(scores["subject"]))
        for model in scores["subject"]:
            own = pick(rows, subject=model, group="").set_index("metric")
            froc, dice = (wording.interval(own.loc[metric], metric) for metric in ("froc", "dice"))
            told.append(f"{model} has a FROC score of {froc} and a Dice of {dice}.")
        if len(pairs := _within(rows, "against")):
            pairs = pairs.assign(subject=pairs["subject"].replace("panel", "the raters"))
            cells = tables.by_row(pairs, {"subject": "Outlines of", "group": "Against"}, ["dice"])
            overall = cells["Against"].isin(["each other", "the raters"])
            blocks.append(Heading(outputs.heading(name, "Raters' outlines")))
            blocks += [Table(cells[overall])] * bool(overall.any())
            blocks.append(Table(cells[~overall], "Each pair", folded=bool(overall.any())))
    blocks += _timing(outputs)
    result = " ".join(told[:4]) or "No model's heat maps were held against reference outlines."
    return Section(STAGE, "Localisation", result, blocks, HOW_TO_READ * bool(blocks))


def _timing(outputs: Outputs) -> list[Block]:
    if (timing := outputs.seen(STAGE, "timing")).empty:
        return []
    own = timing.groupby("model", sort=False)
    cells = {
        "Tiles, median": own["tiles"].median().map("{:,.0f}".format),
        "Seconds, median": own["seconds"].median().map(wording.number),
        "Seconds, slowest": own["seconds"].max().map(wording.number),
    }
    caption = "Reading a slide's tiles and running the network on them, on the machine that scored them."
    return [Heading("Time per slide"), Table(pd.DataFrame(cells).reset_index(names="Model"), caption)]


def _within(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    own = rows[rows["group"].str.startswith(f"{column}=")]
    return own.assign(group=own["group"].str.removeprefix(f"{column}="))


def _finding(outputs: Outputs, name: str, rows: pd.DataFrame, models: list[str]) -> list[Block]:
    settings, whole = outputs.study.localisation, pick(rows, group="")
    lesions = pick(outputs.table(STAGE, "lesions"), task=name, model=models[0])
    rule = (
        f"{wording.count(int(lesions['counts'].sum()), 'lesion')}, after outlines grew by "
        f"{settings.margin_um:g} µm and merged. {int((~lesions['counts']).sum()):,} more are under "
        f"{settings.smallest_um:g} µm across and count neither way."
    )
    curves = pick(outputs.table(STAGE, "froc"), task=name)
    blocks: list[Block] = [
        Heading(outputs.heading(name, "Finding and outlining lesions")),
        Table(tables.by_metric(whole, "subject", ["froc", "dice", "slide_dice"]), tables.notes(whole)),
        Figure(f"froc_{name}", froc_curves(curves, models, settings.false_marks), f"FROC on {rule}"),
    ]
    if len(sizes := _within(rows, "size_um")):
        cells = {
            "Model": sizes["subject"],
            "Size of the grown lesion, µm": sizes["group"],
            "Lesions": sizes["n"].map("{:,}".format),
            "Found": tables.shown(sizes),
        }
        caption = f"By size, where the false marks a slide are {settings.sizes_at:g} or fewer."
        blocks.append(Table(pd.DataFrame(cells), caption))
    return blocks
