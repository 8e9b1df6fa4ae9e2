"""Time the reader against a per-tile OpenSlide loop, and measure its peak memory.

    SLIDETRIAL_DATA=... python tests/benchmarks/reading_speed.py FOLDER [20x 40x 20x-rgb 40x-rgb gigapixel]

Both sides run the tiny network on the same tiles of 224 px at 0.5 µm/px, on one thread, in CPU seconds.
Our time includes opening the slide and finding its tissue; the loop is handed the tiles' places for free,
and reads only the first 1,500, since it has no cost but that of each tile.
The loop comes in two forms: with torch, as people write it, and with our own conversion and ONNX Runtime,
which leaves only the reading to differ. Memory is that of a fresh process that reads every tissue tile.
Exits 1 if a target is missed.
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import openslide
from benchmark_slides import LAYOUTS, benchmark_slide
from PIL import Image

from slidetrial.models.card import Scaling
from slidetrial.models.runner import Batcher
from slidetrial.slides.grid import tile_grid
from slidetrial.slides.overview import read_overview
from slidetrial.slides.slide import open_slide
from slidetrial.slides.tiles import read_blocks
from slidetrial.slides.tissue import find_tissue

TILE_PX, MPP, BATCH = 224, 0.5, 4
TARGETS = {"20x": 2.5, "40x": 4}
MAX_MB = 1000
LOOP_TILES = 1500


def tiny_network():
    """The network as a function of a batch of RGB tiles: in torch, and in ONNX Runtime."""
    import onnxruntime
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    layers = nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 16, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1)
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 2)).eval()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        example, shapes = (torch.zeros(BATCH, 3, TILE_PX, TILE_PX),), ({0: torch.export.Dim("n")},)
        torch.onnx.export(
            network, example, f"{folder}/m.onnx", input_names=["x"], dynamic_shapes=shapes, verbose=False
        )
        session = onnxruntime.InferenceSession(f"{folder}/m.onnx", options)
    batcher = Batcher(Scaling(side_px=TILE_PX, mean=(0, 0, 0), std=(1, 1, 1)))
    return (
        lambda tiles: network(torch.from_numpy(np.stack(tiles)).permute(0, 3, 1, 2).float() / 255),
        lambda tiles: session.run(None, {"x": batcher(tiles)}),
    )


def ours(path, network=len):
    with open_slide(path) as slide:
        grid = tile_grid(slide, find_tissue(read_overview(slide)), TILE_PX, MPP)
        for block in read_blocks(slide, grid, block_tiles=8 * BATCH):
            for first in range(0, len(block.tiles), BATCH):
                network(block.tiles[first : first + BATCH])
    return grid


def loop(path, grid, network):
    def read(corner):
        region = slide.read_region(corner, grid.level, (grid.span_px, grid.span_px)).convert("RGB")
        return np.asarray(region.resize((TILE_PX, TILE_PX), Image.Resampling.BILINEAR))

    corners = grid.xy[:LOOP_TILES].astype(int).tolist()
    with openslide.OpenSlide(path) as slide:
        for first in range(0, len(corners), BATCH):
            network([read(corner) for corner in corners[first : first + BATCH]])


def grid_and_peak_mb(path):
    """getrusage would report the parent's peak, which survives the start of a new program."""
    cv2.setNumThreads(1)
    grid = ours(path)
    return grid, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def cpu_seconds(run, *arguments):
    start = time.process_time()
    run(*arguments)
    return time.process_time() - start


def main(folder, names):
    cv2.setNumThreads(1)
    in_torch, in_onnx = tiny_network()
    missed = False
    for name in names:
        path = benchmark_slide(name, folder)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            grid, memory = pool.apply(grid_and_peak_mb, (path,))
        print(f"{name}: {len(grid):,} tiles, peak {memory:.0f} MB", flush=True)
        missed |= memory > MAX_MB
        if target := TARGETS.get(name.removesuffix("-rgb")):
            mine = len(grid) / cpu_seconds(ours, path, in_onnx)
            for runtime, network in {"torch": in_torch, "ONNX Runtime": in_onnx}.items():
                theirs = LOOP_TILES / cpu_seconds(loop, path, grid, network)
                rates = f"{mine:,.0f} tiles/s against {theirs:,.0f} for the loop with {runtime}"
                print(f"  {rates}: {mine / theirs:.2f} times", flush=True)
                missed |= mine < target * theirs
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:] or LAYOUTS))
