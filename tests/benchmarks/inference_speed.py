"""Time inference on large slides, through the workflow's own jobs and with an empty store.

    SLIDETRIAL_DATA=... python tests/benchmarks/inference_speed.py FOLDER MODE [PYTHON PYTHON]

`peers`: ResNet-18 in fp32 on one core, against TIAToolbox, WSInfer and the bare network. Each peer needs an
environment of its own, whose Python is named: `tiatoolbox==2.1.3`, and `wsinfer==0.6.1 "zarr<3" openslide-bin
openslide-python`.
`tiny`: the tiny network against a per-tile OpenSlide loop. `cores`: two slides on one core and on two, by the
clock. `memory`: the peak of each job. FOLDER keeps the slides.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import onnxruntime
import openslide
import torch
from benchmark_slides import benchmark_slide
from PIL import Image
from torch import nn

from slidetrial import bundle, layout
from slidetrial.models.store import read_entry
from slidetrial.stages.imaging import inspection, scoring
from slidetrial.study.load import load_study

TILE_PX = 224
LOOP_TILES = 1500
PROTOCOL = """
task: {type: binary, classes: [a, b]}
slides: slides.csv
models: {m: {network: model.pt2, tile_px: 224, mpp: 0.5, output: logits}}
repeatability: off
reproducibility: off
robustness: off
"""
INSPECT = ("0", "1", "part.parquet")
SCORE = (str(layout.SHARDS / "orders/m/main.json"), str(layout.SHARDS / "slides/0000.json"), "scores.parquet")


class Residual(nn.Module):
    def __init__(self, inputs, width):
        super().__init__()
        stride = width // inputs
        self.body = nn.Sequential(*conv(inputs, width, 3, stride), nn.ReLU(), *conv(width, width, 3, 1))
        self.skip = nn.Sequential(*(conv(inputs, width, 1, stride) if stride > 1 else ()))

    def forward(self, x):
        return (self.body(x) + self.skip(x)).relu()


def conv(inputs, width, side, stride):
    return nn.Conv2d(inputs, width, side, stride, side // 2, bias=False), nn.BatchNorm2d(width)


def classifier(width, *layers):
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 2)).eval()


def resnet18():
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    network = classifier(
        512, *conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1), *map(Residual, widths, widths[1:])
    )
    assert sum(p.numel() for p in network.parameters()) == 11_177_538  # As torchvision's, with two classes.
    return network


def tiny():
    return classifier(16, nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 16, 3, 2), nn.ReLU())


def write_study(network, *slides):
    example, shapes = (torch.zeros(2, 3, TILE_PX, TILE_PX),), ({0: torch.export.Dim("tiles")},)
    torch.export.save(torch.export.export(network, example, dynamic_shapes=shapes), "model.pt2")
    Path("study.yaml").write_text(PROTOCOL)
    rows = [f"s{n},p{n},a,{slide}\n" for n, slide in enumerate(slides)]
    Path("slides.csv").write_text("slide_id,patient_id,label,path\n" + "".join(rows))


def run(*arguments):
    """CPU and clock seconds of `slidetrial run`."""
    before = os.times()
    command = [Path(sys.executable).with_name("slidetrial"), "run", ".", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return sum(os.times()[2:4]) - sum(before[2:4]), os.times().elapsed - before.elapsed


def plan(network, slide):
    """Run everything up to the scoring, and return its CPU seconds."""
    write_study(network, slide)
    return run("infer", "--cores", "1", "--", "--until", "shards")[0]


def ours():
    """Hashing, tissue detection, loading the network, scoring and the heat map: tiles, CPU seconds."""
    shutil.rmtree(layout.STORE)
    study, started = load_study("study.yaml"), time.process_time()
    inspection.run(study, *INSPECT)
    scoring.run(study, *SCORE)
    spent = time.process_time() - started
    (entry,) = layout.STORE.glob("tiles/*/*")
    return read_entry(entry)["xy"], spent


def bare():
    """The best rate of the converted network in ONNX Runtime, on input that is ready."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(layout.PREPARED / "m/converted/tiles.onnx", options)
    rates = []
    for size in (1, 4, 16):
        batch = {
            session.get_inputs()[0].name: np.random.default_rng(0).random(
                (size, 3, TILE_PX, TILE_PX), np.float32
            )
        }
        session.run(None, batch)
        started = time.process_time()
        for _ in range(320 // size):
            session.run(None, batch)
        rates.append(320 / (time.process_time() - started))
    return max(rates)


def against_peers(slide, *pythons):
    start_up = plan(resnet18(), slide)
    print(json.loads((layout.PREPARED / "m/prepared.json").read_text())["runtime"])
    tiles, spent = ours()
    rate, ceiling = len(tiles) / spent, bare()
    print(f"{slide.stem}: {len(tiles)} tiles, {rate:.1f} a CPU s, after {start_up:.0f} CPU s of start-up")
    print(f"  bare network {ceiling:.1f} ({rate / ceiling:.0%})")
    for peer, python in zip(("tiatoolbox", "wsinfer"), pythons, strict=True):
        command = [python, Path(__file__).with_name("inference_peers.py"), peer, slide]
        count, seconds = map(float, subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-2:])
        print(
            f"  {peer}: {count:.0f} tiles, {count / seconds:.1f} ({rate * seconds / count:.2f} times)",
            flush=True,
        )


def against_loop(slide):
    network = tiny()
    plan(network, slide)
    tiles, spent = min((ours() for _ in range(3)), key=lambda result: result[1])
    started = time.process_time()
    with openslide.OpenSlide(slide) as reader, torch.inference_mode():
        side = round(TILE_PX * 0.5 / float(reader.properties["openslide.mpp-x"]))
        for corners in tiles[np.lexsort(tiles.T)][:LOOP_TILES].astype(int).reshape(-1, 4, 2):
            read = [reader.read_region(tuple(xy), 0, (side, side)).convert("RGB") for xy in corners]
            batch = np.stack([tile.resize((TILE_PX, TILE_PX), Image.Resampling.BILINEAR) for tile in read])
            network(torch.from_numpy(batch).permute(0, 3, 1, 2).float() / 255)
    rate, loop = len(tiles) / spent, LOOP_TILES / (time.process_time() - started)
    print(f"{slide.stem}: {rate:.0f} tiles a CPU s, the loop {loop:.0f} ({rate / loop:.2f} times)")


def by_cores(slides):
    write_study(resnet18(), *slides)
    print(f"start-up: {run('infer', '--', '--until', 'shards')[1]:.1f} s")
    one, two = (run("infer", "--force", "--cores", cores)[1] for cores in "12")
    print(f"scoring: {one:.1f} s on one core, {two:.1f} s on two ({one / two:.2f} times)")


def memory(slide):
    plan(tiny(), slide)
    shutil.rmtree(layout.STORE)
    for job in (("inspect", *INSPECT), ("score", *SCORE)):
        command = [sys.executable, "-I", bundle.PACKAGE / "launch.py", "study.yaml", "job.log", *job]
        # Through a small parent, since a child's peak starts at its parent's size.
        watch = (
            "import os,sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), "
            "0)[2].ru_maxrss)"
        )
        peak_kb = int(subprocess.check_output([sys.executable, "-S", "-c", watch, *command]))
        print(f"{slide.stem}: {job[0]} {peak_kb / 1000:.0f} MB; {Path('job.log').read_text().strip()}")


if __name__ == "__main__":
    folder, mode = Path(sys.argv[1]).resolve(), sys.argv[2]
    torch.set_num_threads(1)
    if mode in ("peers", "tiny"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    names = {"memory": ["20x", "gigapixel"], "cores": ["20x"]}.get(mode, ["20x", "40x"])
    for path in (benchmark_slide(name, folder) for name in names):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            if mode == "cores":
                by_cores([path, benchmark_slide("40x", folder)])
            else:
                {"peers": against_peers, "tiny": against_loop, "memory": memory}[mode](path, *sys.argv[3:])
