"""The examples. Each has its protocol in `config/examples/<name>.yaml`."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from slidetrial.examples import mitosis
from slidetrial.examples.upstream import Upstream


@dataclass(frozen=True)
class Example:
    """`prepare(table, folder)` fills the study's folder from the upstream table; by default it copies it."""

    upstream: Upstream
    table: str
    prepare: Callable[[Path, Path], object] = shutil.copy


CAMELYON_TABLE = "data/results/RF_results/reference_all_final_results_0515.csv"
SCANNERS_TABLE = "data/dfClassify20180627.csv"

EXAMPLES = {
    "mitosis": Example(
        Upstream(
            "https://github.com/DeepMicroscopy/AMi-Br_Benchmark",
            "3acf4dad662ed71b63f283858892b54c84a49696",
            ("/amibr_train_split.csv", "/AMi-Br/*/MIDOG21_*"),
        ),
        "amibr_train_split.csv",
        mitosis.prepare,
    ),
    "camelyon16": Example(
        Upstream(
            "https://github.com/DIDSR/DeepLearningCamelyon_II",
            "1d48032fd6e229190a3f95264f7871cb348cc294",
            (f"/{CAMELYON_TABLE}",),
        ),
        CAMELYON_TABLE,
    ),
    "scanners": Example(
        Upstream(
            "https://github.com/DIDSR/mitoticFigureCounts",
            "5675b0beab5670a565b7614db356065bf0b0663d",
            (f"/{SCANNERS_TABLE}",),
        ),
        SCANNERS_TABLE,
    ),
}
