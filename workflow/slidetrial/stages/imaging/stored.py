"""A network's baseline pass, for the stages that look at its tiles again. The store spares them the work."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slidetrial import layout
from slidetrial.files import file_name
from slidetrial.models.acceleration import load_fastest
from slidetrial.models.card import Card, as_network, read_card
from slidetrial.models.outputs import Columns, Floats
from slidetrial.models.runner import Runner
from slidetrial.models.scoring import Scorer, slide_result
from slidetrial.models.trial import load_head
from slidetrial.slides.defects import SlideDefect
from slidetrial.stages.imaging.orders import MAIN, Order, read_order
from slidetrial.stages.imaging.scans import Archive, Scan
from slidetrial.stages.imaging.scoring import TileScores, View
from slidetrial.study.protocol import Study


@dataclass(frozen=True)
class Scored:
    order: Order
    tiles: TileScores

    @classmethod
    def load(cls, archive: Archive, model: str) -> "Scored":
        name = file_name(model)
        order = read_order(layout.SHARDS / "orders" / name / f"{MAIN}.json")
        network = as_network(order.settings, layout.TRAINED / name / "model")
        card = read_card(archive.study, network, order.task)
        scorer = Scorer(card, load_fastest(card, layout.PREPARED / name))
        return cls(order, TileScores(archive, scorer, order.weights, MAIN, order.seed))

    @property
    def card(self) -> Card:
        return self.tiles.card

    @property
    def has_heat(self) -> bool:
        """Embeddings and values name no class, and one central tile makes no map."""
        is_classifier = self.card.meaning.output in ("logits", "probabilities")
        return is_classifier and bool(self.order.task.classes) and self.card.tiling.tiles == "tissue"

    @cached_property
    def _head(self) -> Runner | None:
        return load_head(self.card)

    def result(self, tiles: Columns) -> Floats:
        """What the model would say of a slide that had only these tiles."""
        return slide_result(tiles, self.card.pooling, self._head)


def baseline_entry(tiles: TileScores, scan: Scan) -> Path:
    """Raises `SlideDefect` for a slide that the network could not score."""
    entry = tiles.entries(scan, [View()])[View()]
    if isinstance(entry, SlideDefect):
        raise entry
    return entry


def networks_of(study: Study, task: str) -> list[str]:
    return [model for model in study.models if model not in study.imported and study.task_of(model) == task]
