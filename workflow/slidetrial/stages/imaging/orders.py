"""What the checkpoint hands to the scoring jobs: manifests of slides, and an order for each pass of a model.

Neither holds a label or a threshold. Snakemake compares small files by content, so a scoring job runs again
only if its own two files change.
"""

import json
from pathlib import Path

from pydantic import BaseModel

from slidetrial.models.region_classifier import RegionClassifier
from slidetrial.study.networks import Network, Trained
from slidetrial.study.stability_settings import Custom
from slidetrial.study.task import Task

MAIN = "main"


class Order(BaseModel):
    """One pass of one model, in a process of its own.

    `conditions` maps each condition to the stage whose sample of slides it is run on; the baseline has none.
    `name` is in the store's keys, so that a rerun is never answered with the first run's scores.
    So are `digests`, which name the user's code or environment behind a source of change.
    """

    name: str
    model: str
    task_name: str
    task: Task
    settings: Network | Trained
    weights: str
    head: str | None
    conditions: dict[str, str]
    regions: RegionClassifier | None = None
    seed: int = 0
    custom: dict[str, Custom] = {}
    digests: dict[str, str] = {}


def read_order(path: Path) -> Order:
    return Order.model_validate(json.loads(path.read_bytes()))
