"""All networks' scores in one table, with a row for every slide that could not be scored."""

from pathlib import Path

import pandas as pd

from slidetrial import layout
from slidetrial.files import write_csv, write_parquet
from slidetrial.stages.cases import BASELINE
from slidetrial.stages.imaging.heat import heat_map_path
from slidetrial.stages.imaging.orders import MAIN, read_order
from slidetrial.stages.imaging.scoring import TYPES
from slidetrial.study.protocol import Study


def run(study: Study, shards: str, *parts: str) -> None:
    images = pd.read_parquet(layout.IMAGES, columns=["slide_id", "status", "reason"])
    slides = pd.read_parquet(layout.SLIDES, columns=["slide_id", "split"]).merge(images, how="left")
    lost = slides[(slides["split"] != "train") & (slides["status"] != "ok")].drop(columns="split")
    lost = lost.assign(status="no_result", reason=lost["reason"].fillna("no image"), condition=BASELINE)
    orders = [read_order(path) for path in sorted(Path(shards).glob(f"orders/*/{MAIN}.json"))]
    tables = [*map(pd.read_parquet, parts), *(lost.assign(model=o.model, task=o.task_name) for o in orders)]
    scores = pd.concat(tables).reindex(columns=list(TYPES)).astype(TYPES)
    scores = scores.sort_values(["model", "slide_id"], kind="stable")
    mapped = scores["model"].isin([order.model for order in orders if order.settings.heat_maps])
    scored = scores[mapped & (scores["condition"] == BASELINE) & (scores["status"] == "ok")]
    current = set(map(heat_map_path, scored["model"], scored["slide_id"]))
    for path in layout.HEAT_MAPS.glob("*/*"):
        if path.with_suffix(".jpg") not in current:
            path.unlink()
    counts = scores.loc[
        scores["condition"] == BASELINE, ["slide_id", "model", "tiles", "lost_tiles", "reason"]
    ]
    write_csv(layout.NETWORK_SCORES.with_name("tiles.csv"), counts)
    write_parquet(layout.NETWORK_SCORES, scores)
