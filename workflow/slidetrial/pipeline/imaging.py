"""What the imaging rules ask: how slides are shared out, and the keys that notice a replaced file."""

import os
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any

from slidetrial import bundle, layout
from slidetrial.files import digest, file_digest, file_name
from slidetrial.models.card import read_card
from slidetrial.models.weights import CODE_AND_WEIGHT_SUFFIXES, content_hash
from slidetrial.pipeline.plan import Plan
from slidetrial.slides.members import stamp
from slidetrial.stages.imaging.environments import outside_digest, python_of
from slidetrial.stages.jobs import IMAGING
from slidetrial.study.networks import Network, Trained
from slidetrial.study.tables.ratings import read_ratings

PART_SLIDES = 1000
PART_BYTES = 10 * 2**30
MOST_PARTS = 256

Wildcards = Any


@dataclass
class ImagingPlan:
    plan: Plan

    @cached_property
    def models(self) -> dict[str, str]:
        """The networks, by the name of their folders."""
        return {file_name(name): name for name in self.plan.networks}

    @cached_property
    def code(self) -> str:
        return digest([bundle.code_digest(part) for part in IMAGING])

    @cached_property
    def _images(self) -> list[tuple[Path, Path | None]]:
        slides, locate = self.plan.slides, self.plan.study.locate
        listed = slides.loc[slides["path"].notna(), ["path", "mask"]].fillna("").to_numpy()
        return [(locate(path), locate(mask) if mask else None) for path, mask in listed]

    def inspected(self, _wildcards: Wildcards) -> list[Path]:
        """A part for every thousand slides or ten gigabytes, and at least two."""
        size = sum(path.stat().st_size for path, _ in self._images if path.is_file())
        parts = max(2, ceil(len(self._images) / PART_SLIDES), min(ceil(size / PART_BYTES), MOST_PARTS))
        parts = min(parts, len(self._images))
        return [layout.INSPECTED / f"{part}_of_{parts}.parquet" for part in range(parts)]

    def slide_stamps(self, wildcards: Wildcards) -> str:
        """Sizes and dates of a part's files: Snakemake would miss a replacement with an older date."""
        own = self._images[int(wildcards.part) :: int(wildcards.parts)]
        return digest([stamp(path) for files in own for path in files if path])

    def training_stamps(self, wildcards: Wildcards) -> str:
        """Of the train split's outlines, and of an encoder that is a folder."""
        slides, locate = self.plan.slides, self.plan.study.locate
        paths = list(map(locate, slides.loc[slides["split"] == "train", "outlines"].dropna()))
        if encoder := getattr(self._settings(wildcards.model), "encoder", None):
            paths += sorted(path for path in locate(encoder).glob("*") if path.is_file())
        return digest(list(map(stamp, paths)))

    def every_outline_stamp(self, _wildcards: Wildcards) -> str:
        """Those of the slides table and of the raters."""
        study, paths = self.plan.study, set(self.plan.slides["outlines"].dropna())
        if study.ratings:
            paths |= set(read_ratings(study, self.plan.slides, [])["outlines"]) - {""}
        return digest([stamp(study.locate(path)) for path in sorted(paths)])

    def _settings(self, name: str) -> Network | Trained:
        settings = self.plan.study.models[self.models[name]]
        assert isinstance(settings, Network | Trained)
        return settings

    def training_threads(self, wildcards: Wildcards) -> int:
        return getattr(self._settings(wildcards.model), "threads", 1)

    def trained(self, wildcards: Wildcards) -> list[Path]:
        """The folder of one model if it is trained here, or without a wildcard, of each that is."""
        names = [wildcards.model] if wildcards.get("model") else self.models
        return [
            layout.TRAINED / name / "model" for name in names if isinstance(self._settings(name), Trained)
        ]

    def region_classifiers(self, _wildcards: Wildcards) -> list[Path]:
        """Those of users' networks."""
        return [
            layout.region_classifier(name)
            for name in self.models
            if isinstance(settings := self._settings(name), Network) and settings.aggregate == "regions"
        ]

    @property
    def cross_validates(self) -> bool:
        return any(getattr(self._settings(name), "folds", 0) for name in self.models)

    def prepared(self, _wildcards: Wildcards) -> list[Path]:
        return [layout.PREPARED / name for name in self.models]

    def weights_digest(self, wildcards: Wildcards) -> str:
        study, settings = self.plan.study, self._settings(wildcards.model)
        if isinstance(settings, Trained):
            return ""
        card = read_card(study, settings, study.tasks[study.task_of(self.models[wildcards.model])])
        files = [content_hash(weights) for weights in (card.weights, card.pooling.network) if weights]
        files += [self._loadable_stamps] * bool(
            card.weights.module or getattr(card.pooling.network, "module", "")
        )
        if (classifier := card.pooling.classifier) and classifier.is_file():
            files.append(file_digest(classifier))
        return digest(files, repr((card.tiling, card.scaling, card.meaning, card.pooling.rule)))

    def outside_digest(self, _wildcards: Wildcards) -> str:
        return outside_digest(self.plan.study)

    def launch_in_environment(self, wildcards: Wildcards) -> str:
        python = python_of(self.plan.study, wildcards.order.removeprefix("environment_"))
        return self.plan.launch_with(str(python))

    @staticmethod
    def scoring_threads(wildcards: Wildcards) -> int:
        source, _, level = wildcards.order.rpartition("_")
        return int(level) if source == "threads" else 1

    @cached_property
    def _loadable_stamps(self) -> str:
        """A function may load its weights and code from anywhere below the study's folder."""
        found = []
        for folder, folders, names in os.walk(self.plan.study.path.parent):
            folders[:] = sorted(
                f for f in folders if f[0] != "." and f not in (layout.RESULTS.name, "site-packages")
            )
            found += [
                stamp(Path(folder, name)) for name in sorted(names) if name.endswith(CODE_AND_WEIGHT_SUFFIXES)
            ]
        return digest(found)

    @staticmethod
    def scored(shards: str) -> list[Path]:
        """A part for each order and each manifest that the checkpoint wrote."""
        orders, manifests = (
            sorted(Path(shards).glob(found)) for found in ("orders/*/*.json", "slides/*.json")
        )
        return [
            layout.SCORED / o.parent.name / o.stem / f"{m.stem}.parquet" for o in orders for m in manifests
        ]
