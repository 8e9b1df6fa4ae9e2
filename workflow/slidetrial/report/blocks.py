"""What a section of the report is made of. All text is plain: the template escapes it."""

from dataclasses import dataclass, field

import matplotlib.figure
import pandas as pd


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    """Cells already formatted as text. A `folded` table opens on a click, and in print."""

    cells: pd.DataFrame
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Figure:
    """Also saved as `results/<stage>/figures/<name>.svg` and `.pdf`. Users' text in `name` is made safe."""

    name: str
    drawing: matplotlib.figure.Figure
    caption: str


@dataclass(frozen=True)
class Picture:
    """A JPEG, such as a sheet of tiles."""

    jpeg: bytes
    caption: str


@dataclass(frozen=True)
class Gallery:
    """Small pictures, side by side."""

    pictures: list[Picture]
    caption: str


@dataclass(frozen=True)
class Slider:
    """A table that follows a slider. Each step has a `prevalence` and the `rows` of cells to show for it."""

    columns: list[str]
    steps: list[dict[str, object]]
    start: int
    caption: str


Block = Heading | Text | Table | Figure | Picture | Gallery | Slider


@dataclass(frozen=True)
class Section:
    """A sentence of result, the evidence, and how to read it. The stage's findings are added to it."""

    stage: str
    title: str
    result: str
    blocks: list[Block] = field(default_factory=list)
    how_to_read: str = ""
