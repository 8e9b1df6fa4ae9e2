"""Models that the workflow runs on the slides: a user's network, or one that it trains."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from slidetrial.errors import choices
from slidetrial.study.model_settings import ModelSettings
from slidetrial.study.strict import Names, Share, Strict, Word

POOLING_RULES = ("max", "mean", "top_k", "area", "regions")
FUNCTION = re.compile(r"(?P<module>.+\.py|[^\W\d][\w.]*):(?P<function>[^\W\d]\w*)")
FCN_KEYS = ("learn_from", "widths", "colour_jitter", "tiles_per_slide", "balance")
PROBE_KEYS = ("encoder", "revision", "head")


def _not_a_magnification(mpp: float) -> float:
    if mpp in (20, 40):
        raise ValueError(
            f"`mpp` is microns per pixel, not the magnification: {mpp:g}x is about {10 / mpp:g}."
        )
    return mpp


Side = Annotated[int, Field(ge=8, le=2048)]
Mpp = Annotated[float, Field(ge=0.05, le=64), AfterValidator(_not_a_magnification)]
Positive = Annotated[float, Field(gt=0)]


class Normalize(Strict):
    """Applied to red, green and blue after they are scaled to 0..1."""

    mean: tuple[float, float, float] = Field(description="Subtracted from each channel.")
    std: tuple[Positive, Positive, Positive] = Field(description="Each channel is then divided by this.")

    @model_validator(mode="after")
    def _for_the_unit_range(self) -> Self:
        if max(self.mean) > 1:
            raise ValueError("Pixels run from 0 to 1 here. Divide the mean and the deviation by 255.")
        return self


class Tiled(ModelSettings):
    """Keys of every model that the workflow runs on tiles."""

    tile_px: Side | None = Field(None, description="The side of a tile. A model folder states its own.")
    mpp: Mpp | None = Field(None, description="Microns per pixel of a tile. A model folder states its own.")
    tiles: Annotated[Literal["tissue", "centre"], Word] = Field(
        "tissue", description="A grid over the tissue, or one tile at the centre of each image."
    )
    min_tissue: float = Field(0.25, gt=0, le=1, description="The share of a tile that must be tissue.")
    icc: bool = Field(False, description="Convert colours to sRGB with the slide's ICC profile.")
    aggregate: str | None = Field(
        None,
        description="How tiles make a slide's score: `max`, `mean`, `top_k`, `area`, `regions`, or a slide "
        "network's file. By default a model folder's own, else `max` for a binary task and `mean` for the "
        "others.",
    )
    top_k: int = Field(5, ge=1, description="How many tiles `top_k` averages.")
    batch_size: int | None = Field(
        None, ge=1, le=4096, description="Tiles in a forward pass. By default 4 on a CPU and 64 on a GPU."
    )
    device: Annotated[Literal["auto", "cpu", "cuda"], Word] = Field(
        "auto", description="Where tiles are scored. `auto` takes a CUDA GPU if there is one."
    )
    heat_maps: bool = Field(True, description="Write each slide's heat map as an image and as GeoJSON.")

    @model_validator(mode="after")
    def _pools_as_meant(self) -> Self:
        if "top_k" in self.model_fields_set and self.aggregate != "top_k":
            raise ValueError("`top_k` counts only with `aggregate: top_k`. Add that, or remove it.")
        if self.threshold and not 0 <= (self.threshold.value or 0) <= 1:
            raise ValueError("A network's scores are probabilities, so its threshold lies between 0 and 1.")
        return self

    @field_validator("aggregate")
    @classmethod
    def _rule_or_network(cls, value: str | None) -> str | None:
        if value is None or value.lower().endswith((".pt2", ".onnx")) or FUNCTION.fullmatch(value):
            return value
        if value.strip().lower() not in POOLING_RULES:
            raise ValueError(
                f"'{value}' is neither a rule nor a slide network (.pt2, .onnx or module:function). "
                + choices(value, POOLING_RULES)
            )
        return value.strip().lower()


class Network(Tiled):
    """A network that the workflow runs on the slides."""

    network: str = Field(
        description="A `.pt2` or `.onnx` file, `module:function`, or a folder of slidetrial's or WSInfer's."
    )
    resize_px: Side | None = Field(None, description="Resize each tile to this, as Pillow's bilinear does.")
    normalize: Normalize | None = Field(None, description="By default the network gets RGB from 0 to 1.")
    output: Annotated[Literal["logits", "probabilities", "value", "embedding"] | None, Word] = Field(
        None, description="What the network returns. Required, unless a model folder states it."
    )
    slide_output: Annotated[Literal["logits", "probabilities", "value"] | None, Word] = Field(
        None, description="What the slide network returns. Required with one."
    )
    channels: list[Annotated[int, Field(ge=0)]] = Field(
        [], description="The outputs that answer this task, counted from 0. By default all."
    )
    classes: Names = Field(
        [],
        description="The task's class for each output, in order; outputs of one class are added. "
        "By default a model folder's own names, else the task's order.",
    )
    scale: float = Field(
        1, description="Multiplies a continuous task's result: 100 makes an area a percentage."
    )
    precision: Annotated[Literal["fp32", "bf16", "fp16"], Word] = Field(
        "fp32", description="What a PyTorch network computes in. An ONNX file has its own."
    )
    accelerate: bool = Field(
        True, description="Run a PyTorch network in ONNX Runtime on a CPU, if it agrees on the study's tiles."
    )
    allow_pickle: bool = Field(
        False, description="Load a `.pt2` file that holds pickles, which can run code."
    )


class Trained(Tiled):
    """A model that the workflow trains on the train split."""

    train: Annotated[Literal["fcn", "probe"], Word] = Field(
        description="`fcn`: a small fully convolutional network. `probe`: a head on a frozen encoder."
    )
    learn_from: Annotated[Literal["outlines", "labels"] | None, Word] = Field(
        None, description="For `fcn`. By default outlines, if a train slide has them."
    )
    widths: list[Annotated[int, Field(ge=1, le=1024)]] = Field(
        [16, 32, 48, 64], min_length=1, max_length=6, description="For `fcn`: the channels of each VGG block."
    )
    colour_jitter: float = Field(
        0.2, ge=0, le=1, description="For `fcn`: how far each channel's optical density varies in training."
    )
    encoder: str | None = Field(
        None, description="For `probe`: a Hugging Face name, or a folder in that form."
    )
    revision: str | None = Field(
        None, description="For `probe`: the encoder's commit or tag on Hugging Face."
    )
    head: Annotated[Literal["linear", "attention"], Word] = Field(
        "attention", description="For `probe`: a linear layer on the mean embedding, or attention pooling."
    )
    tiles_per_slide: int = Field(64, ge=1, description="For `fcn`: the most tiles that a slide gives.")
    balance: bool = Field(True, description="For `fcn`: draw the tiles of a rare class more often.")
    folds: int = Field(0, ge=0, le=20, description="Cross-validate on the train split, in this many folds.")
    learning_curve: list[Share] = Field(
        [], max_length=10, description="Cross-validate on these shares of the training patients too."
    )
    epochs: int = Field(30, ge=1, le=10_000, description="Passes over the training tiles or slides.")
    learning_rate: Positive | None = Field(None, description="By default 0.05 for `fcn`, 0.002 for `probe`.")
    threads: int = Field(1, ge=1, le=256, description="Training's threads. The weights depend on it.")

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        foreign = PROBE_KEYS if self.train == "fcn" else (*FCN_KEYS, "aggregate", "top_k")
        if given := [key for key in foreign if key in self.model_fields_set]:
            raise ValueError(f"`train: {self.train}` has no `{given[0]}`. Remove it.")
        if self.folds == 1 or (self.learning_curve and not self.folds):
            raise ValueError("Cross-validation and a learning curve need 2 `folds` or more.")
        if self.train == "probe" and not self.encoder:
            raise ValueError("Name an `encoder`, as in `encoder: facebook/dinov2-small`.")
        if self.aggregate not in (None, *POOLING_RULES):
            raise ValueError(f"A trained network's `aggregate` is one of {', '.join(POOLING_RULES)}.")
        if self.train == "fcn" and self.tile_side_px % 2 ** len(self.widths):
            raise ValueError(
                f"Each block halves a tile, so make `tile_px` a multiple of {2 ** len(self.widths)}."
            )
        return self

    @property
    def tile_side_px(self) -> int:
        return self.tile_px or (128 if self.train == "fcn" else 224)

    @property
    def tile_mpp(self) -> float:
        return self.mpp or 0.5
