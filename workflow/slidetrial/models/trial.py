"""Trying a network on a few of the study's tiles, before hours are spent on all of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from slidetrial.errors import InputError
from slidetrial.models.card import Card
from slidetrial.models.outputs import WrongOutput, interpret, refuse_second_softmax
from slidetrial.models.runner import Runner, load, run_on_slide
from slidetrial.models.scoring import Scorer
from slidetrial.models.weights import Weights
from slidetrial.slides.formats.source import Pixels


def load_head(card: Card) -> Runner | None:
    """The slide network, if there is one. It is small, and runs on the CPU."""
    execution = replace(card.execution, device="cpu", precision="fp32")
    return load(card.pooling.network, execution) if card.pooling.network else None


def try_network(scorer: Scorer, tiles: Pixels) -> None:
    """Raises InputError, with the shapes, if the network does not take or give what the study says."""
    card, side = scorer.card, scorer.card.scaling.side_px
    takes = scorer.runner.shape
    if takes and (
        len(takes) != 4
        or any(n not in (None, ours) for n, ours in zip(takes[1:], (3, side, side), strict=True))
    ):
        shown = ", ".join("any" if n is None else str(n) for n in takes)
        message = f"It takes the shape ({shown}), but the study gives it (tiles, 3, {side}, {side})."
        raise card.weights.error(message, "Correct `tile_px`, or set `resize_px`.")
    # Black, white and noise too: logits leave 0 to 1 somewhere, even if not on tissue.
    extremes = np.random.default_rng(0).integers(0, 256, (3, *tiles.shape[1:]), np.uint8)
    extremes[0], extremes[1] = 0, 255
    with explained(card.weights, f"tiles of (tiles, 3, {side}, {side})"):
        values = interpret(scorer.raw(tiles), card.meaning)
        if np.isnan(values).all():
            raise WrongOutput("It returns NaN for every tile.", "Check its weights, and `normalize`.")
        refuse_second_softmax(scorer.raw(np.concatenate([tiles, extremes])), card.meaning)
    if card.pooling.network and (head := load_head(card)):
        with explained(card.pooling.network, f"embeddings of (tiles, {values.shape[1]})"):
            interpret(run_on_slide(head, values), card.pooling.meaning)


@contextmanager
def explained(weights: Weights, given: str) -> Iterator[None]:
    """A network's failure as bad input. Running out of memory or disk is not one."""
    try:
        yield
    except WrongOutput as wrong:
        raise weights.error(*wrong.args) from None
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # A user's network can raise anything.
        cause = str(error).strip().partition("\n")[0][:300]
        if "memory" in cause.lower():
            raise
        raise weights.error(
            f"It fails on {given}: {cause}", "Check the shape that it was made for."
        ) from None
