"""What was found in the images."""

import io

import pandas as pd
from PIL import Image, ImageDraw

from slidetrial import layout
from slidetrial.report import wording
from slidetrial.report.blocks import Block, Picture, Section, Table
from slidetrial.report.outputs import Outputs

COLUMNS, CELL_PX = 6, 200
SHOWN_FAILURES = 100
MEASURES = {"mpp": "Pixel size (µm)", "tissue_mm2": "Tissue (mm²)", "focus": "Focus", "ink_mm2": "Ink (mm²)"}
HOW_TO_READ = (
    "A model sees only what lies inside the green lines. Look at the contact sheets in the results for pale "
    "tissue that was lost and for marks that were kept. Focus compares slides of one kind, "
    "and has no cut-off."
)


def section(outputs: Outputs) -> Section:
    if outputs.status("slide_quality").empty:
        return Section("ingest", "Slides", "Not assessed: the slides table has no 'path' column.")
    images = outputs.table("ingest", "images")
    images = images.assign(code=outputs.shown(images["slide_id"]))
    usable, failed = images[images["status"] == "ok"], images[images["status"] != "ok"]
    blocks: list[Block] = []
    if len(usable):
        spread = usable[list(MEASURES)].quantile([0, 0.5, 1]).T.map(wording.number)
        cells = spread.set_axis(["Least", "Median", "Most"], axis=1).rename(MEASURES).reset_index(names="")
        shown = pd.concat([usable.nsmallest(COLUMNS, "tissue_mm2"), usable.nsmallest(COLUMNS, "focus")])
        caption = "The slides with least tissue, then those least in focus."
        blocks += [Table(cells), Picture(_sheet(shown.drop_duplicates("slide_id")), caption)]
    if len(failed):
        cells = failed[["code", "reason"]].head(SHOWN_FAILURES).set_axis(["Slide", "Reason"], axis=1)
        blocks.append(Table(cells, "Slides without a result", folded=True))
    result = f"Tissue was found in {len(usable):,} of {wording.count(len(images), 'image')}."
    if len(outputs.study.imported) < len(outputs.study.models):
        scores = outputs.table("infer", "networks")
        if damaged := scores.loc[scores["lost_tiles"] > 0, "slide_id"].nunique():
            result += (
                f" {wording.count(damaged, 'slide')} scored had a few corrupt tiles, which were left out."
            )
    return Section("ingest", "Slides", result, blocks, HOW_TO_READ)


def _sheet(rows: pd.DataFrame) -> bytes:
    sheet = Image.new("RGB", (COLUMNS * CELL_PX, -(-len(rows) // COLUMNS) * CELL_PX), "white")
    for place, row in enumerate(rows.itertuples()):
        x, y = place % COLUMNS * CELL_PX, place // COLUMNS * CELL_PX
        with Image.open(layout.overlay(row.slide_id)) as overlay:
            overlay.thumbnail((CELL_PX - 4, CELL_PX - 22))
            sheet.paste(overlay, (x, y + 20))
        ImageDraw.Draw(sheet).text((x, y + 2), row.code[:24], fill="black", font_size=15)
    stream = io.BytesIO()
    sheet.save(stream, "JPEG", quality=85)
    return stream.getvalue()
