"""Training a head on a frozen encoder's embeddings of the train slides."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np

from slidetrial.errors import InputError, Problem
from slidetrial.models.card import UNSCALED, Card, Execution, Meaning, Pooling, Scaling, Tiling
from slidetrial.models.folders import OWN_ENCODER, OWN_HEAD, Stated, encoder_settings
from slidetrial.models.outputs import Floats
from slidetrial.models.runner import load
from slidetrial.models.scoring import Scorer
from slidetrial.models.store import read_entry
from slidetrial.models.trial import try_network
from slidetrial.models.weights import Weights, content_hash, members
from slidetrial.stages.imaging.examples import Lesson
from slidetrial.stages.imaging.preparation import trial_tiles
from slidetrial.stages.imaging.progress import counted
from slidetrial.stages.imaging.scans import Archive
from slidetrial.stages.imaging.scoring import TileScores, View
from slidetrial.study.networks import Normalize, Trained
from slidetrial.study.protocol import Study
from slidetrial.study.task import Task


def find_encoder(study: Study, settings: Trained) -> Weights:
    """A folder of the study's, or else Hugging Face's copy. Only settings and safetensors are fetched."""
    name = str(settings.encoder)
    if not (folder := study.locate(name)).is_dir():
        from huggingface_hub import snapshot_download

        try:
            wanted = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
            folder = Path(snapshot_download(name, revision=settings.revision, allow_patterns=wanted))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            message = f"This is no folder, and Hugging Face does not give it: {cause}"
            raise InputError(
                Problem(name, message, "Correct the name, or download it and name its folder.")
            ) from None
    return Weights(name, "encoder", folder)


def train_probe(
    archive: Archive, lessons: list[Lesson], task: Task, settings: Trained, tiling: Tiling, folder: Path
) -> tuple[Stated, list[float]] | None:
    """Write the encoder and the head into `folder`. None if no train slide has a tile."""
    from slidetrial.models import probe
    from slidetrial.models.conversion import export_onnx
    from slidetrial.models.torch_formats import Loaded

    encoder = find_encoder(archive.study, settings)
    stated = encoder_settings(encoder.path)
    normalize = Normalize(**stated["normalize"]) if "normalize" in stated else UNSCALED
    execution, meaning = Execution(settings.device, batch_size=settings.batch_size), Meaning("embedding")
    scaling = Scaling(tiling.tile_px, normalize.mean, normalize.std)
    card = Card(encoder, tiling, scaling, meaning, execution, Pooling("mean", meaning))
    scorer = Scorer(card, load(encoder, execution, settings.threads))
    try_network(scorer, trial_tiles(archive, [lesson.scan for lesson in lessons[:1]], tiling))
    tiles = TileScores(archive, scorer, content_hash(encoder))
    entries = [(tiles.entries(x.scan, [View()])[View()], x.label) for x in counted(lessons, "Embedding")]
    bags = [(partial(_embeddings, entry), label) for entry, label in entries if isinstance(entry, Path)]
    if not bags:
        return None
    readers, labels = zip(*bags, strict=True)
    head, losses = probe.train(readers, np.array(labels), len(task.classes), settings, archive.study.seed)
    export_onnx(Loaded(head), readers[0]()[[0, -1, 0]], folder / OWN_HEAD)
    (folder / OWN_ENCODER).mkdir()
    for file in members(encoder):
        shutil.copyfile(file, folder / OWN_ENCODER / file.name)
    return stated | {"aggregate": OWN_HEAD, "slide_output": "logits" if task.classes else "value"}, losses


def _embeddings(entry: Path) -> Floats:
    return read_entry(entry)["output"]
