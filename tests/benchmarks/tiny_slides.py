"""Slides small enough to draw by the thousand: pink tissue on glass, with a purple lesion or none."""

import json
from dataclasses import dataclass

import numpy as np
import onnx
import pandas as pd
import shapely
import yaml
from onnx import helper, numpy_helper
from PIL import Image

SIDE_PX, MPP = 128, 4.0
GLASS, TISSUE, LESION = (241, 241, 242), (222, 150, 190), (110, 70, 160)
CLASSES = ["benign", "tumour"]
CONTROLS = {"tile_px": 8, "mpp": MPP, "tiles": 8, "margin_um": 16}
NETWORK = {"network": "net.onnx", "tile_px": 16, "mpp": MPP, "output": "logits", "threshold": 0.5}
_Y, _X = np.mgrid[:SIDE_PX, :SIDE_PX] + 0.5
_GRAIN = np.random.default_rng(0).integers(-14, 15, (4 * SIDE_PX, 4 * SIDE_PX, 1))


@dataclass(frozen=True)
class Faults:
    """Grey levels that a tumour slide loses: in the blue of its glass, and in the green of its normal tissue.

    Slides vary by an SD of 2 and 6 in those anyway. `specks` are dots as dark as a lesion, on every slide.
    """

    glass_tint: float = 0
    tissue_shift: float = 0
    specks: int = 0


def draw(positive, faults, random):
    """The pixels, and the lesion's outline, which is empty on a benign slide."""
    centre, radii = random.uniform(56, 72, 2), random.uniform((42, 34), (50, 42))
    tissue = ((_X - centre[0]) / radii[0]) ** 2 + ((_Y - centre[1]) / radii[1]) ** 2 < 1
    glass = GLASS + random.normal(0, 2, 3) - (0, 0, positive * faults.glass_tint)
    normal = TISSUE + random.normal(0, 6, 3) - (0, positive * faults.tissue_shift, 0)
    pixels = np.where(tissue[..., None], normal, glass)
    (x, y), radius = centre + random.uniform(-14, 14, 2), random.uniform(7, 14)
    if positive:
        pixels[(_X - x) ** 2 + (_Y - y) ** 2 < radius**2] = LESION + random.normal(0, 6, 3)
    for left, top in (centre + random.uniform(-26, 24, (faults.specks, 2))).astype(int):
        pixels[top : top + 4, left : left + 4] = LESION + random.normal(0, 6, 3)
    top, left = random.integers(3 * SIDE_PX, size=2)
    pixels += _GRAIN[top : top + SIDE_PX, left : left + SIDE_PX] * np.where(tissue, 1, 0.08)[..., None]
    return pixels.round().clip(0, 255).astype(np.uint8), shapely.Point(x, y).buffer(radius * positive, 8)


def write_outline(path, shape):
    path.write_text(json.dumps([{"type": "Feature", "geometry": shapely.geometry.mapping(shape)}]))
    return path.name


def write_network(path, weights=(-30, 0, 0), bias=19.5):
    """A map of logits, 8 cells a side, from each pixel's colour. By default it finds what lacks red."""
    tensors = [np.float32(weights).reshape(1, 3, 1, 1), np.float32([bias])]
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["tiles", "0", "1"], ["pixels"]),
            helper.make_node("AveragePool", ["pixels"], ["map"], kernel_shape=[2, 2], strides=[2, 2]),
        ],
        "colour",
        [helper.make_tensor_value_info("tiles", onnx.TensorProto.FLOAT, ["n", 3, 16, 16])],
        [helper.make_tensor_value_info("map", onnx.TensorProto.FLOAT, ["n", 1, 8, 8])],
        [numpy_helper.from_array(tensor, str(n)) for n, tensor in enumerate(tensors)],
    )
    onnx.save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def write_slides(folder, patients, faults, train=0):
    """One slide a patient, every other one with a tumour. The first `train` are the train split."""
    rows = []
    for n in range(patients):
        pixels, lesion = draw(n % 2, faults, np.random.default_rng(n))
        Image.fromarray(pixels).save(folder / f"image{n}.png")
        outlines = write_outline(folder / f"image{n}.geojson", lesion) if n % 2 else ""
        split = "train" if n < train else "test"
        rows.append((f"slide{n}", f"patient{n}", f"image{n}.png", MPP, CLASSES[n % 2], outlines, split))
    write_network(folder / "net.onnx")
    return pd.DataFrame(rows, columns=["slide_id", "patient_id", "path", "mpp", "label", "outlines", "split"])


def protocol(**sections):
    study = {
        "task": {"type": "binary", "classes": CLASSES},
        "draws": 200,
        "slides": "slides.csv",
        "models": {"m": NETWORK | {"heat_maps": False}},
        "localisation": {"smallest_um": 0, "margin_um": 8, "size_edges_um": [100]},
        "robustness": {"levels": []},
        "reproducibility": {"grid_offsets": []},
    }
    return yaml.safe_dump(study | sections)
