"""A model's card: the study's settings and its folder's, settled into what is needed to run it."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from slidetrial.errors import InputError, Problem, choices
from slidetrial.models.folders import OWN_HEAD, OWN_REGIONS, Stated, read_folder
from slidetrial.models.weights import Weights, weights_named
from slidetrial.study.networks import POOLING_RULES, Network, Normalize, Trained
from slidetrial.study.protocol import Study
from slidetrial.study.spelling import label_key
from slidetrial.study.task import Task

UNSCALED = Normalize(mean=(0, 0, 0), std=(1, 1, 1))
SHARE_CLASSES = ("rest", "measured")


@dataclass(frozen=True)
class Tiling:
    """Which pixels a network sees."""

    tile_px: int
    mpp: float
    tiles: str
    min_tissue: float
    icc: bool


@dataclass(frozen=True)
class Scaling:
    """How a tile's bytes become the network's input."""

    side_px: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


@dataclass(frozen=True)
class Meaning:
    """What a network's outputs stand for.

    `classes` has the index of the task's class for each output, and is empty when they come in the task's
    order. A continuous task measured by a classifier, such as a share of tumour, has two classes.
    """

    output: str
    n_classes: int = 0
    ordered: bool = False
    channels: tuple[int, ...] = ()
    classes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Execution:
    device: str = "cpu"
    precision: str = "fp32"
    batch_size: int | None = None
    accelerate: bool = False
    allow_pickle: bool = False


@dataclass(frozen=True)
class Pooling:
    """How tiles make a slide's result: by a rule, or by `network`, whose outputs mean `meaning`.

    `classifier` is the file of a model folder's own region classifier.
    """

    rule: str
    meaning: Meaning
    top_k: int = 1
    scale: float = 1
    network: Weights | None = None
    classifier: Path | None = None


@dataclass(frozen=True)
class Card:
    weights: Weights
    tiling: Tiling
    scaling: Scaling
    meaning: Meaning
    execution: Execution
    pooling: Pooling


def read_card(study: Study, settings: Network, task: Task) -> Card:
    """Settle a network's settings. What the study says overrides what a model folder states."""
    name, path, home = settings.network, study.locate(settings.network), study.path.parent
    weights, stated = read_folder(name, path) if path.is_dir() else (weights_named(name, path, home), {})
    merged = _merged(settings, stated)
    if problems := _faults(merged, task):
        raise InputError(*(Problem(name, *problem) for problem in problems))
    assert merged.tile_px and merged.mpp and merged.output
    rule = merged.aggregate or ("max" if task.type == "binary" else "mean")
    if rule in POOLING_RULES:
        meaning = _meaning(merged.output, merged, task)
        own = path / OWN_REGIONS if rule == stated.get("aggregate") == "regions" else None
        pooling = Pooling(rule, meaning, merged.top_k, merged.scale, classifier=own)
    else:
        assert merged.slide_output
        head = weights_named(rule, study.locate(rule) if settings.aggregate else path / OWN_HEAD, home)
        meaning = Meaning("embedding")
        pooling = Pooling("network", _meaning(merged.slide_output, merged, task), 1, merged.scale, head)
    normalize = merged.normalize or UNSCALED
    return Card(
        weights,
        Tiling(merged.tile_px, merged.mpp, merged.tiles, merged.min_tissue, merged.icc),
        Scaling(merged.resize_px or merged.tile_px, normalize.mean, normalize.std),
        meaning,
        Execution(merged.device, merged.precision, merged.batch_size, merged.accelerate, merged.allow_pickle),
        pooling,
    )


def _merged(settings: Network, stated: Stated) -> Network:
    try:
        return Network.model_validate(stated | settings.model_dump(exclude_unset=True, exclude_none=True))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        problem = Problem(
            settings.network, f"Its `{where}` is not valid: {fault['msg']}.", "Set it in the study."
        )
        raise InputError(problem) from None


def _faults(settings: Network, task: Task) -> list[tuple[str, str]]:
    """Settings that are missing, or that contradict each other or the task, as message and remedy."""
    asked = {
        "tile_px": "the side of the tiles that it was trained on",
        "mpp": "the microns per pixel that it was trained at",
        "output": "logits, probabilities, value or embedding",
    }
    has_head = settings.aggregate not in (None, *POOLING_RULES)
    if has_head:
        asked["slide_output"] = "logits, probabilities or value, for the slide network"
    faults = [
        (f"The study does not give this network's `{key}`.", f"Add `{key}`: {what}.")
        for key, what in asked.items()
        if getattr(settings, key) is None
    ]
    if settings.output and has_head != (settings.output == "embedding"):
        faults.append(
            (
                "Embeddings need a slide network, and a slide network needs embeddings.",
                "Give both `output: embedding` and the slide network as `aggregate`, or neither.",
            )
        )
    if "value" in (settings.output, settings.slide_output) and task.type != "continuous":
        faults.append((f"A {task.type} task needs classes, not a value.", "Declare logits or probabilities."))
    if settings.output == "value" and settings.aggregate == "area":
        faults.append(("Values have no area.", "Use `aggregate: mean`, `max` or `top_k`."))
    if settings.aggregate == "regions" and (task.type != "binary" or settings.tiles != "tissue"):
        faults.append(("Regions need a binary task and a grid of tiles.", "Choose another `aggregate`."))
    if settings.scale != 1 and task.type != "continuous":
        faults.append(("Only a continuous task's result is scaled.", "Remove `scale`."))
    known = task.classes or SHARE_CLASSES
    named = {label_key(name) for name in settings.classes}
    if named and named != {label_key(name) for name in known} and not _names_the_positive(settings, task):
        stray = next((name for name in settings.classes if label_key(name) not in map(label_key, known)), "")
        faults.append(
            (
                f"Its outputs are called {', '.join(settings.classes)}, which are not the task's classes.",
                "Under `classes`, give the task's class for each output, and use each. "
                f"{choices(stray, known)}",
            )
        )
    return faults


def _names_the_positive(settings: Network, task: Task) -> bool:
    """A single output may stand for either class of a binary task."""
    known = [label_key(name) for name in task.classes or SHARE_CLASSES]
    return len(known) == 2 and len(settings.classes) == 1 and label_key(settings.classes[0]) in known


def _meaning(output: str, settings: Network, task: Task) -> Meaning:
    if output == "value":
        return Meaning(output, channels=tuple(settings.channels))
    known = [label_key(name) for name in task.classes or SHARE_CLASSES]
    classes = tuple(known.index(label_key(name)) for name in settings.classes)
    return Meaning(output, len(known), task.type == "ordinal", tuple(settings.channels), classes)


def as_network(settings: Network | Trained, folder: Path) -> Network:
    """A model that this study trained into `folder`, as the network that another study would name."""
    if isinstance(settings, Network):
        return settings
    own = settings.model_dump(include={"batch_size", "device", "aggregate", "top_k"}, exclude_unset=True)
    return Network.model_validate({"network": str(folder.absolute())} | own)
