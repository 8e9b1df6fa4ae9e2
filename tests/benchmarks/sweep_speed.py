"""What a sweep of 20 conditions costs, beside the network alone and beside reading again for each condition.

    SLIDETRIAL_DATA=... python tests/benchmarks/sweep_speed.py

CPU seconds on one thread, on the tissue of CMU-1-Small-Region.svs in 224 px tiles at 0.5 µm/px. Every side
runs the same ONNX Runtime session. The sweep is the workflow's own: it opens the slide, decodes, perturbs,
scores, writes the store, reads it back and pools. The sides take turns, and each counts with its best round.
"""

import io
import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import openslide
import torch
import transformers
from PIL import Image
from skimage import color, exposure, filters, transform, util

from slidetrial.models.card import read_card
from slidetrial.models.conversion import export_onnx
from slidetrial.models.runner import load
from slidetrial.models.scoring import Scorer, slide_result
from slidetrial.models.store import Store, read_entry
from slidetrial.models.tiling import grid_for
from slidetrial.models.torch_formats import Loaded
from slidetrial.slides.tiles import read_blocks
from slidetrial.stages.imaging.scans import Archive, Scan
from slidetrial.stages.imaging.scoring import TileScores, View
from slidetrial.study.networks import Network
from slidetrial.study.protocol import Study

SLIDE = Path(os.environ["SLIDETRIAL_DATA"], "slides", "CMU-1-Small-Region.svs")
SIDE, MPP = 224, 0.5


def stain(tile, share):
    return color.hed2rgb(color.rgb2hed(tile) * [1 + share, 1 - share, 1])


def jpeg(tile, quality):
    Image.fromarray(tile).save(stream := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


SWEEP = {
    "stain": ((-0.2, -0.1, -0.05, 0.05, 0.1, 0.2), stain),
    "blur": ((0.25, 0.5, 1), lambda tile, um: filters.gaussian(tile, um / MPP, channel_axis=-1)),
    "jpeg": ((70, 50, 30), jpeg),
    "thickness": ((3, 5), lambda tile, um: exposure.adjust_gamma(tile, um / 4)),
    "brightness": ((0.9, 1.1), lambda tile, factor: exposure.adjust_gamma(tile, 1, factor)),
    "resolution": (
        (2,),
        lambda t, n: transform.resize(transform.downscale_local_mean(t / 255, (n, n, 1)), t.shape),
    ),
    "noise": ((5,), lambda tile, sd: util.random_noise(tile, var=(sd / 255) ** 2)),
    "rotation": ((90,), lambda tile, _: np.rot90(tile, -1)),
    "mirror": ((1,), lambda tile, _: tile[:, ::-1]),
}
CONDITIONS = [(name, level) for name, (levels, _) in SWEEP.items() for level in levels]


class ResNet18(torch.nn.Module):
    def __init__(self):
        super().__init__()
        shape = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"}
        self.body = transformers.ResNetForImageClassification(transformers.ResNetConfig(**shape))

    def forward(self, tiles):
        return self.body(tiles).logits


def tiny():
    nn = torch.nn
    features = [nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 16, 3, 2), nn.ReLU()]
    return nn.Sequential(*features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 2))


def race(network, folder, rounds, with_peer):
    export_onnx(Loaded(network.eval()), np.zeros((4, 3, SIDE, SIDE), np.float32), folder / "network.onnx")
    study = Study(task={"type": "binary", "classes": ["a", "b"]}, slides="slides.csv")
    settings = Network(network=str(folder / "network.onnx"), tile_px=SIDE, mpp=MPP, output="logits")
    card = read_card(study, settings, study.task)
    scorer, archive = Scorer(card, load(card.weights, card.execution)), Archive(study, Store(folder))
    scan, size = Scan("slide", str(SLIDE), fingerprint="slide"), scorer.batch_size
    with archive.open(scan) as slide:
        grid = grid_for(slide, archive.tissue(scan, slide), card.tiling)
        tiles = np.concatenate([block.tiles for block in read_blocks(slide, grid)])
    batches = [scorer.batcher(tiles[n : n + size]) for n in range(0, len(tiles), size)]

    def sweep(views):
        entries = TileScores(archive, scorer, f"round {time.time_ns()}").entries(scan, views)
        return [slide_result(read_entry(entry), card.pooling, None) for entry in entries.values()]

    def again_for_each():
        for name, level in CONDITIONS:
            with openslide.OpenSlide(SLIDE) as slide:
                for start in range(0, len(grid), size):
                    corners = grid.xy[start : start + size].astype(int).tolist()
                    read = (np.array(slide.read_region(xy, 0, (SIDE, SIDE)).convert("RGB")) for xy in corners)
                    changed = [
                        util.img_as_float32(SWEEP[name][1](tile, level)).transpose(2, 0, 1) for tile in read
                    ]
                    scorer.runner(np.stack(changed))

    artefacts = [
        f"{name}:{level}" for name in ("pen", "bubbles", "folds", "dust") for level in (2, 5, 8, 15, 20)
    ]
    sides = {
        "20 bare forward passes": lambda: [
            scorer.runner(batch).shape for _ in CONDITIONS for batch in batches
        ],
        "the sweep": lambda: sweep([View(perturbation=f"{name}:{level}") for name, level in CONDITIONS]),
        "a sweep of 20 artefacts": lambda: sweep([View(perturbation=name) for name in artefacts]),
    } | ({"OpenSlide and scikit-image for each": again_for_each} if with_peer else {})
    best = dict.fromkeys(sides, np.inf)
    for _ in range(rounds):
        for name, side in sides.items():
            started = time.process_time()
            side()
            best[name] = min(best[name], time.process_time() - started)
    for name, seconds in best.items():
        each_ms = seconds / len(grid) / len(CONDITIONS) * 1000
        bare, ours = (seconds / best[side] for side in ("20 bare forward passes", "the sweep"))
        print(f"  {name}: {each_ms:.2f} ms a tile and condition; {bare:.2f} x bare, {ours:.2f} x the sweep")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    for label, build, rounds in (("The tiny network", tiny, 4), ("ResNet-18", ResNet18, 2)):
        print(label)
        with tempfile.TemporaryDirectory() as scratch:
            race(build(), Path(scratch), rounds, with_peer=build is tiny)
